#include "output/findings.h"

#include "base/templates.h"
#include "output/overview.h"

#include <inttypes.h>
#include <string.h>

static void add_cell(struct grid *grid, const struct value *value) {
    switch (value->form) {
    case AS_COUNT:
        grid_add(grid, "%s", show_count(value->number).text);
        break;
    case AS_ID:
        grid_add(grid, "%" PRIu64, value->number);
        break;
    case AS_TIME:
        grid_add(grid, "%s", show_duration(value->number).text);
        break;
    case AS_ADDRESS:
        grid_add(grid, "0x%" PRIx64, value->number);
        break;
    case AS_SHARE:
        grid_add(grid, "%.1f%%", 100 * value->share);
        break;
    case AS_TRUTH:
        grid_add(grid, "%s", value->number ? "yes" : "no");
        break;
    default:
        grid_add(grid, "%s", value->text ?: "");
    }
}

// AS_NOTHING for a column that is empty throughout.
static enum value_form form_of_column(const struct exhibit *exhibit, size_t column) {
    for (size_t i = column; i < exhibit->cells.count; i += exhibit->column_count)
        if (exhibit->cells.items[i].form != AS_NOTHING)
            return exhibit->cells.items[i].form;
    return AS_NOTHING;
}

void exhibit_print(FILE *out, const struct exhibit *exhibit, int indent, size_t limit) {
    size_t rows = exhibit->cells.count / exhibit->column_count, shown = min_u64(rows, limit);
    if (!rows || !exhibit->title)
        return;
    AUTO_TEXT struct text alignment = {0};
    AUTO_GRID struct grid grid = {0};
    for (size_t row = 0; row <= shown; row++) {
        grid_add(&grid, "%*s", indent, ""); // with the gap after it, a step further in
        text_add(&alignment, row ? "" : "l");
        for (size_t column = 0; column < exhibit->column_count; column++) {
            enum value_form form = form_of_column(exhibit, column);
            if (form == AS_NOTHING)
                continue;
            if (row) {
                add_cell(&grid, &exhibit->cells.items[(row - 1) * exhibit->column_count + column]);
                continue;
            }
            grid_add(&grid, "%s", exhibit->columns[column]);
            text_add(&alignment, form == AS_TEXT ? "n" : "r");
        }
    }
    grid.alignment = alignment.bytes;
    fprintf(out, "\n%*s%s:\n", indent, "", exhibit->title);
    grid_print(out, &grid, FORMAT_TEXT);
    if (shown < rows)
        fprintf(out, "%*s(%zu more; see --format json)\n", indent + 2, "", rows - shown);
}

json_t *exhibit_as_shown(const struct exhibit *exhibit, size_t limit) {
    size_t count = exhibit->cells.count / exhibit->column_count, shown = min_u64(count, limit);
    json_t *columns = json_array(), *rows = json_array();
    for (size_t row = 0; row < shown; row++)
        json_array_append_new(rows, json_array());
    for (size_t column = 0; column < exhibit->column_count; column++) {
        enum value_form form = form_of_column(exhibit, column);
        if (form == AS_NOTHING)
            continue;
        json_array_append_new(columns, json_pack("{ss sb}", "name", exhibit->columns[column],
                                                 "is_text", form == AS_TEXT));
        AUTO_GRID struct grid grid = {0};
        for (size_t row = 0; row < shown; row++) {
            add_cell(&grid, &exhibit->cells.items[row * exhibit->column_count + column]);
            json_array_append_new(json_array_get(rows, row), json_name(grid.cells.items[row]));
        }
    }
    return json_pack("{ss so so so so}", "name", exhibit->name, "title", json_name(exhibit->title),
                     "columns", columns, "rows", rows, "more", json_count(count - shown));
}

static void print_shell_word(FILE *out, const char *word) {
    AUTO_FREE char *printable = printable_copy(word);
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+./,";
    bool needs_quotes = !*printable || printable[strspn(printable, plain)];
    fputs(needs_quotes ? " '" : " ", out);
    for (const char *at = printable; *at; at++)
        if (*at == '\'')
            fputs("'\\''", out);
        else
            fputc(*at, out);
    fputs(needs_quotes ? "'" : "", out);
}

static void print_way_to_evidence(FILE *out, const struct finding *finding,
                                  const string_list *report) {
    if (!report) {
        AUTO_FREE char *filter = printable_copy(finding->filter);
        fprintf(out, "%*sSee: set %s\n", INDENT, "", filter);
        return;
    }
    fprintf(out, "%*sSee: mobj report", INDENT, "");
    ARRAY_EACH(word, report)
        print_shell_word(out, *word);
    fprintf(out, " %s --set", finding->report_options);
    print_shell_word(out, finding->filter);
    fputc('\n', out);
}

static void print_finding(FILE *out, const struct diagnosis *diagnosis, size_t index,
                          const string_list *report) {
    const struct finding *finding = &diagnosis->findings.items[index];
    size_t width = min_u64(terminal_width(out), WIDEST_TEXT);
    bool colour = wants_colour(out);
    AUTO_FREE char *object = abridge_templates(finding->object ?: "");
    AUTO_FREE char *summary = abridge_templates(text_string(&finding->summary));
    fprintf(out, "%s%s%zu. %s%s%s%s  (%s, %.1f%% of %s)\n%*s", index ? "\n" : "",
            colour ? "\033[1m" : "", index + 1, finding->kind->heading, finding->object ? ": " : "",
            object, colour ? "\033[m" : "", finding->kind->name, 100 * finding->share,
            diagnosis->basis, INDENT, "");
    print_wrapped(out, summary, INDENT, width);
    ARRAY_EACH(exhibit, &finding->exhibits)
        exhibit_print(out, exhibit, INDENT, EXHIBIT_LEADING_ROWS);
    fprintf(out, "\n%*sFix: ", INDENT, "");
    print_wrapped(out, text_string(&finding->advice), INDENT + strlen("Fix: "), width);
    ARRAY_EACH(named, &finding->values)
        if (named->value.form == AS_CODE)
            print_code(out, named->value.text, INDENT + strlen("Fix: "));
    print_way_to_evidence(out, finding, report);
    if (!finding->trial)
        return;
    fprintf(out, "%*sTry: mobj try", INDENT, "");
    print_shell_word(out, finding->trial);
    fprintf(out, " -- %s\n", diagnosis->command);
}

void findings_print(FILE *out, const struct diagnosis *diagnosis, struct findings_style style) {
    size_t count = min_u64(diagnosis->findings.count, style.limit ?: SIZE_MAX);
    print_overview(out, diagnosis);
    for (size_t i = 0; i < count; i++)
        print_finding(out, diagnosis, i, style.report);
    if (count < diagnosis->findings.count)
        fprintf(out, "\n(%zu of %zu findings; --limit 0 shows all)\n", count,
                diagnosis->findings.count);
    if (!count && diagnosis->has_enough_samples)
        fprintf(out, "No findings in %s samples%s.\n", show_count(diagnosis->samples).text,
                diagnosis->unjudged.count ? ", but not all of the run could be judged" : "");
    else if (!count)
        fputs("Too few samples to tell.\n", out);
    print_unjudged(out, diagnosis);
    if ((count || diagnosis->unjudged.count) && diagnosis->notes.count)
        fputc('\n', out);
    print_notes(out, &diagnosis->notes, FORMAT_TEXT);
}

void findings_begin_csv(struct grid *grid, bool names_files) {
    static const char *const headings[] = {"kind",   "share",   "address", "object",
                                           "filter", "summary", "advice",  "file"};
    grid->alignment = names_files ? "lrllllll" : "lrlllll";
    for (size_t i = 0; grid->alignment[i]; i++)
        grid_add(grid, "%s", headings[i]);
}

void findings_add_csv(struct grid *grid, const struct diagnosis *diagnosis, size_t limit,
                      const char *file) {
    for (size_t i = 0; i < min_u64(diagnosis->findings.count, limit); i++) {
        const struct finding *finding = &diagnosis->findings.items[i];
        grid_add(grid, "%s", finding->kind->name);
        grid_add(grid, "%.6f", finding->share);
        add_cell(grid, &finding->address);
        grid_add(grid, "%s", finding->object ?: "");
        grid_add(grid, "%s", finding->filter);
        grid_add(grid, "%s", text_string(&finding->summary));
        grid_add(grid, "%s", text_string(&finding->advice));
        if (file)
            grid_add(grid, "%s", file);
    }
}

struct error *findings_json(struct analysis *analysis, const struct diagnose_request *request,
                            json_t **json) {
    AUTO_DIAGNOSIS struct diagnosis diagnosis = {0};
    TRY(diagnose(analysis, request, &diagnosis));
    *json = diagnosis_to_json(&diagnosis, diagnosis.findings.count);
    return NULL;
}
