#include "output/output.h"

#include "base/templates.h"

#include <ctype.h>
#include <string.h>

void csv_print_text(FILE *out, const char *text) {
    char *end = NULL;
    if (text[0] == '-' && isdigit((unsigned char)text[1]))
        (void)strtod(text, &end);
    bool is_number = end && !*end;
    bool is_formula = text[0] && strchr("=+-@", text[0]) && !is_number;
    if (!is_formula && !strpbrk(text, ",\"\r\n")) {
        fputs(text, out);
        return;
    }
    fputs(is_formula ? "\"'" : "\"", out);
    for (; *text; text++) {
        if (*text == '"')
            fputc('"', out);
        fputc(*text, out);
    }
    fputc('"', out);
}

void grid_add(struct grid *grid, const char *format, ...) {
    AUTO_FREE char *cell = FORMATTED(format);
    ARRAY_PUSH(&grid->cells, printable_copy(cell));
}

void grid_add_if(struct grid *grid, bool is_shown, const char *format, ...) {
    AUTO_FREE char *cell = FORMATTED(format);
    grid_add(grid, "%s", is_shown ? cell : "");
}

void grid_add_share(struct grid *grid, uint64_t part, uint64_t total, bool with_bar) {
    AUTO_TEXT struct text bar = {0};
    if (with_bar && total)
        text_add_bar(&bar, (double)part / (double)total);
    grid_add(grid, "%s", show_percent(part, total).text);
    grid_add(grid, "%s", text_string(&bar));
}

static void print_csv(FILE *out, const struct grid *grid, size_t columns) {
    for (size_t i = 0; i < grid->cells.count; i++) {
        csv_print_text(out, grid->cells.items[i]);
        fputc((i + 1) % columns ? ',' : '\n', out);
    }
}

static void print_row(FILE *out, const char *alignment, char *const *cells, const size_t *widths,
                      bool colour) {
    size_t owed = 0; // spaces are written only before more text, so no line ends in them
    for (size_t column = 0; alignment[column]; column++) {
        if (!widths[column])
            continue;
        size_t padding = widths[column] - display_width(cells[column]);
        bool right = alignment[column] == 'r';
        owed += right ? padding : 0;
        if (*cells[column]) {
            bool tinted = colour && alignment[column] == 'b';
            fprintf(out, tinted ? "%*s\033[36m%s\033[39m" : "%*s%s", (int)owed, "", cells[column]);
            owed = 0;
        }
        owed += 2 + (right ? 0 : padding);
    }
}

void grid_print(FILE *out, const struct grid *grid, enum output_format format) {
    size_t columns = strlen(grid->alignment);
    if (format == FORMAT_CSV) {
        print_csv(out, grid, columns);
        return;
    }
    AUTO_FREE size_t *widths = allocate(columns, sizeof *widths);
    CLEANUP(string_list_deinit) string_list cells = {0};
    for (size_t i = 0; i < grid->cells.count; i++) {
        const char *cell = grid->cells.items[i];
        bool is_name = grid->alignment[i % columns] == 'n';
        ARRAY_PUSH(&cells, is_name ? abridge_templates(cell) : copy_string(cell));
        widths[i % columns] = max_u64(widths[i % columns], display_width(cells.items[i]));
    }
    bool colour = wants_colour(out);
    for (size_t first = 0; first + columns <= grid->cells.count; first += columns) {
        bool bold = colour && first == 0 && !grid->headless;
        fputs(bold ? "\033[1m" : "", out);
        print_row(out, grid->alignment, cells.items + first, widths, colour);
        fputs(bold ? "\033[m\n" : "\n", out);
    }
}

void grid_deinit(struct grid *grid) {
    string_list_deinit(&grid->cells);
}
