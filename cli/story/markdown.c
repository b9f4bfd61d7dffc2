// The report in GitHub's Markdown. Whatever could be read as markup, a link or a mention goes in a
// code span, where nothing is.
#include "story/story.h"

#include <string.h>

#define LEAST_PART 0.005

enum {
    BAR_CELLS = 20,
    SHORTEST_FENCE = 3,
};

static const char *text_at(const json_t *object, const char *name) {
    return json_string_value(json_object_get(object, name)) ?: "";
}

static double number_at(const json_t *object, const char *name) {
    return json_number_value(json_object_get(object, name));
}

#define EACH_IN(item, object, name)                                                                \
    for (size_t item##_index = 0; item##_index < json_array_size(json_object_get(object, name));   \
         item##_index++)                                                                           \
        for (const json_t *(item) = json_array_get(json_object_get(object, name), item##_index);   \
             item; (item) = NULL)

static void print_fence(FILE *out, const char *text, size_t least) {
    for (const char *at = text; (at = strchr(at, '`')); at += strspn(at, "`"))
        least = max_u64(least, strspn(at, "`") + 1);
    while (least--)
        fputc('`', out);
}

static void print_span(FILE *out, const char *name, bool is_in_table) {
    if (!*name)
        return;
    AUTO_FREE char *text = printable_copy(name);
    const char *gap = strchr(text, '`') ? " " : "";
    print_fence(out, text, 1);
    fputs(gap, out);
    for (const char *at = text; *at; at++)
        fprintf(out, *at == '|' && is_in_table ? "\\%c" : "%c", *at);
    fputs(gap, out);
    print_fence(out, text, 1);
}

static void print_block(FILE *out, const char *text) {
    print_fence(out, text, SHORTEST_FENCE);
    fprintf(out, "\n%s%s", text, ends_with(text, "\n") ? "" : "\n");
    print_fence(out, text, SHORTEST_FENCE);
    fputs("\n\n", out);
}

static void print_word(FILE *out, const char *word, size_t length) {
    size_t start = strspn(word, "("), end = length;
    bool has_brackets = memchr(word + start, '(', length - start);
    while (end > start && strchr(has_brackets ? ".,;:" : ".,;:)", word[end - 1]))
        end--;
    size_t quotes = end - start > 2 && word[start] == '`' && word[end - 1] == '`';
    AUTO_FREE char *core = copy_substring(word + start + quotes, end - start - 2 * quotes);
    fprintf(out, "%.*s", (int)start, word);
    if (quotes || strpbrk(core, "\\`*_[]<>&|~@#$:\n") || strspn(core, "-+=") ||
        strcasestr(core, "www."))
        print_span(out, core, false);
    else
        fputs(core, out);
    fprintf(out, "%.*s", (int)(length - end), word + end);
}

// A sentence from the engine, whose names may be in backquotes.
static void print_prose(FILE *out, const char *text) {
    while (*(text += strspn(text, " "))) {
        const char *open = text + strspn(text, "(");
        const char *rest = (*open == '`' ? strchr(open + 1, '`') : NULL) ?: text;
        size_t length = (size_t)(rest - text) + strcspn(rest, " ");
        print_word(out, text, length);
        text += length;
        fputs(*text ? " " : "", out);
    }
}

static void print_paragraph(FILE *out, const char *lead, const char *text) {
    fputs(lead, out);
    print_prose(out, text);
    fputs("\n\n", out);
}

static void print_bar(FILE *out, double share) {
    for (int cell = 1; cell <= BAR_CELLS && cell <= share * BAR_CELLS + 0.5; cell++)
        fputs("█", out);
}

static void print_table(FILE *out, const json_t *table) {
    print_paragraph(out, "", text_at(table, "title"));
    EACH_IN(column, table, "columns")
    fprintf(out, "| %s ", text_at(column, "name"));
    fputs("|\n", out);
    EACH_IN(column, table, "columns")
    fputs(json_is_true(json_object_get(column, "is_text")) ? "|---" : "|--:", out);
    fputs("|\n", out);
    EACH_IN(row, table, "rows") {
        EACH_IN(column, table, "columns") {
            const char *cell = json_string_value(json_array_get(row, column_index)) ?: "";
            fputs("| ", out);
            if (json_is_true(json_object_get(column, "is_text")))
                print_span(out, cell, true);
            else
                fputs(cell, out);
            fputc(' ', out);
        }
        fputs("|\n", out);
    }
    fprintf(out, number_at(table, "more") > 0 ? "\n(%.0f more)\n\n" : "\n",
            number_at(table, "more"));
    EACH_IN(note, table, "notes")
    print_paragraph(out, "Note: ", json_string_value(note) ?: "");
}

static void print_source(FILE *out, const json_t *source) {
    print_span(out, text_at(source, "place"), false);
    if (*text_at(source, "unavailable")) {
        print_paragraph(out, " cannot be shown: ", text_at(source, "unavailable"));
        return;
    }
    AUTO_TEXT struct text block = {0};
    EACH_IN(line, source, "lines") {
        size_t number = (size_t)number_at(source, "first") + line_index;
        bool is_marked = false;
        EACH_IN(marked, source, "marked")
        is_marked |= (size_t)json_integer_value(marked) == number;
        text_format(&block, "%c %4zu  %s\n", is_marked ? '>' : ' ', number,
                    json_string_value(line));
    }
    fputs("\n\n", out);
    print_block(out, text_string(&block));
}

static void print_title(FILE *out, const json_t *finding) {
    print_prose(out, text_at(finding, "heading"));
    fputs(*text_at(finding, "object") ? ": " : "", out);
    print_span(out, text_at(finding, "object"), false);
}

static void print_finding(FILE *out, const json_t *finding, size_t number, const char *basis) {
    fprintf(out, "### %zu. ", number);
    print_title(out, finding);
    fprintf(out, " (%.1f%% of %s)\n\n", 100 * number_at(finding, "share"), basis);
    print_paragraph(out, "", text_at(finding, "summary"));
    print_paragraph(out, "**Fix:** ", text_at(finding, "advice"));
    const char *layout = text_at(json_object_get(finding, "evidence"), "proposed_layout");
    if (*layout)
        print_block(out, layout);
    if (*text_at(finding, "try_command")) {
        fputs("To test the fix: ", out);
        print_span(out, text_at(finding, "try_command"), false);
        fputs("\n\n", out);
    }
    fputs("<details><summary>Evidence and source</summary>\n\n", out);
    EACH_IN(source, finding, "sources")
    print_source(out, source);
    EACH_IN(table, finding, "tables")
    print_table(out, table);
    fputs("Its filter, for `--set`: ", out);
    print_span(out, text_at(finding, "filter"), false);
    fputs("\n\n</details>\n\n", out);
}

static void print_breakdown(FILE *out, const json_t *story) {
    if (!json_array_size(json_object_get(story, "breakdown")))
        return;
    fprintf(out, "Where %s of thread time went, apart from waits for work:\n\n",
            show_duration((uint64_t)number_at(story, "thread_time")).text);
    fputs("| part | share | | the threads were |\n|---|--:|---|---|\n", out);
    EACH_IN(part, story, "breakdown") {
        if (number_at(part, "share") < LEAST_PART)
            continue;
        fprintf(out, "| %s | %.1f%% | ", text_at(part, "name"), 100 * number_at(part, "share"));
        print_bar(out, number_at(part, "share"));
        fprintf(out, " | %s |\n", text_at(part, "meaning"));
    }
    fputc('\n', out);
}

static void print_verdict(FILE *out, const json_t *story) {
    size_t shown = json_array_size(json_object_get(story, "findings"));
    if (shown && (double)shown < number_at(story, "all_findings"))
        fprintf(out, "(%zu of %.0f findings; `--limit 0` shows all)\n\n", shown,
                number_at(story, "all_findings"));
    else if (!shown && !json_is_true(json_object_get(story, "enough_samples")))
        fputs("**Too few samples to tell.**\n\n", out);
    else if (!shown)
        fprintf(out, "**No findings%s.**\n\n",
                json_array_size(json_object_get(story, "unjudged"))
                    ? ", but not all of the run could be judged"
                    : "");
}

static void print_story(FILE *out, const json_t *story) {
    fputs("## mobj: ", out);
    print_span(out, text_at(story, "title"), false);
    fputs("\n\n", out);
    if (strcmp(text_at(story, "command"), "COMMAND") != 0) {
        print_span(out, text_at(story, "command"), false);
        fputs("\n\n", out);
    }
    print_breakdown(out, story);
    EACH_IN(unjudged, story, "unjudged") {
        double share = number_at(unjudged, "share");
        AUTO_FREE char *size = format_string(share > 0 ? " (%.1f%%)" : "", 100 * share);
        AUTO_FREE char *words =
            format_string("%s%s. %s %s", text_at(unjudged, "what"), size, text_at(unjudged, "why"),
                          text_at(unjudged, "remedy"));
        print_paragraph(out, "> **Not judged:** ", words);
    }
    EACH_IN(finding, story, "findings")
    print_finding(out, finding, finding_index + 1, text_at(story, "share_of"));
    print_verdict(out, story);
    if (json_array_size(json_object_get(story, "tables"))) {
        fprintf(out, "<details%s><summary>Top tables</summary>\n\n",
                number_at(story, "all_findings") ? "" : " open");
        EACH_IN(table, story, "tables")
        print_table(out, table);
        fputs("</details>\n\n", out);
    }
    EACH_IN(note, story, "notes")
    print_paragraph(out, "Note: ", json_string_value(note) ?: "");
}

static void print_scaling(FILE *out, const json_t *scaling) {
    fputs("## Speedup\n\n| CPUs | speedup |\n|--:|--:|\n", out);
    EACH_IN(run, scaling, "runs")
    fprintf(out, number_at(run, "speedup") > 0 ? "| %.0f | %.2fx |\n" : "| %.0f | unknown |\n",
            number_at(run, "cpus"), number_at(run, "speedup"));
    fputc('\n', out);
    EACH_IN(loss, scaling, "lost")
    if (number_at(loss, "speedup") >= LEAST_PART) {
        fprintf(out, "- %.2fx", number_at(loss, "speedup"));
        AUTO_FREE char *words =
            format_string("%s (%s)", text_at(loss, "name"), text_at(loss, "meaning"));
        print_paragraph(out, " is lost to ", words);
    }
    EACH_IN(finding, scaling, "findings")
    if (json_is_number(json_object_get(finding, "gain"))) {
        print_title(out, finding);
        fprintf(out, ". Its fix would save %.0f%% of the CPU time (%.0f%% to %.0f%%).\n\n",
                100 * number_at(finding, "gain"), 100 * number_at(finding, "gain_low"),
                100 * number_at(finding, "gain_high"));
    }
    if (*text_at(scaling, "why_no_gain"))
        print_paragraph(out, "No gain can be given. ", text_at(scaling, "why_no_gain"));
}

void report_print_markdown(FILE *out, const json_t *report) {
    if (*text_at(report, "filter")) {
        fputs("Filter: ", out);
        print_span(out, text_at(report, "filter"), false);
        fputs("\n\n", out);
    }
    if (*text_at(report, "range"))
        print_paragraph(out, "", text_at(report, "range"));
    if (json_is_object(json_object_get(report, "scaling")))
        print_scaling(out, json_object_get(report, "scaling"));
    EACH_IN(story, report, "runs")
    print_story(out, story);
    if (json_is_object(json_object_get(report, "index")))
        print_table(out, json_object_get(report, "index"));
    if (*text_at(report, "note"))
        print_paragraph(out, "Note: ", text_at(report, "note"));
}
