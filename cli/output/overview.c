#include "output/overview.h"

#include "base/templates.h"

#include <string.h>

#define LEAST_SHOWN 0.005

static int compare_parts(const void *left_item, const void *right_item) {
    const struct time_part *left = left_item, *right = right_item;
    return THREE_WAY(right->time, left->time) ?: strcmp(left->name, right->name);
}

static void print_breakdown(FILE *out, const struct diagnosis *diagnosis) {
    AUTO_ARRAY ARRAY(struct time_part) parts = {0};
    ARRAY_EACH(part, &diagnosis->breakdown)
        if (part->share >= LEAST_SHOWN)
            ARRAY_PUSH(&parts, *part);
    if (!parts.count)
        return;
    ARRAY_SORT(&parts, compare_parts);
    fprintf(out, "Where %s of thread time went, apart from waits for work:\n%*s",
            show_duration((uint64_t)diagnosis->thread_time).text, INDENT, "");
    ARRAY_EACH(part, &parts)
        fprintf(out, "%s%s %.0f%%", part == parts.items ? "" : ", ", part->name, 100 * part->share);
    fputs("\n\n", out);
}

static void print_hot_spots(FILE *out, const struct diagnosis *diagnosis) {
    if (!diagnosis->hot.count)
        return;
    fprintf(out, "Costliest code and data, as shares of %s:\n", diagnosis->basis);
    ARRAY_EACH(spot, &diagnosis->hot) {
        AUTO_FREE char *function = abridge_templates(spot->function ?: "");
        AUTO_FREE char *data = abridge_templates(spot->data ?: "");
        fprintf(out, "%*.1f%%  %s", INDENT + (int)strlen("99.9"), 100 * spot->share, function);
        if (spot->source)
            fprintf(out, " at %s", spot->source);
        if (spot->data)
            fprintf(out, ", on %s", data);
        if (spot->call)
            fprintf(out, ", in the kernel: %s", spot->call);
        if (spot->pattern)
            fprintf(out, " (%s)", spot->pattern);
        fputc('\n', out);
    }
    fputc('\n', out);
}

void print_overview(FILE *out, const struct diagnosis *diagnosis) {
    print_breakdown(out, diagnosis);
    print_hot_spots(out, diagnosis);
}

void print_unjudged(FILE *out, const struct diagnosis *diagnosis) {
    size_t width = min_u64(terminal_width(out), WIDEST_TEXT);
    ARRAY_EACH(unjudged, &diagnosis->unjudged) {
        fprintf(out, "\nNot judged: %s", unjudged->what);
        if (unjudged->share > 0)
            fprintf(out, "  (%.1f%% of %s)", 100 * unjudged->share, diagnosis->basis);
        fprintf(out, "\n%*s", INDENT, "");
        AUTO_FREE char *words = format_string("%s %s", unjudged->why, unjudged->remedy);
        print_wrapped(out, words, INDENT, width);
    }
}
