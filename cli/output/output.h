// Tables and their parts as text, CSV and JSON.
#pragma once

#include "query/query.h"
#include "views/json.h"

enum output_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};

extern const char *const format_names[]; // ends with NULL

// Text rows are numbered from 1 when `numbered` is set. CSV notes go to stderr.
void table_print(FILE *out, const struct table *table, enum output_format format, bool numbered);
void table_print_grid(FILE *out, const struct table *table, bool numbered); // no notes or filter
json_t *table_to_json(const struct table *table);

// A metric's value for people: 1.23 s, 4,096, 27.1, or "not recorded".
struct shown show_metric(const struct table_metric *metric, union metric_value value);
void json_print(FILE *out, json_t *value); // takes the reference, and ends the line

// A metric's value for programs; empty where there is none.
struct shown show_metric_exactly(const struct table_metric *metric, union metric_value value);

// One CSV cell of text: quoted where needed, and never a formula to a spreadsheet.
void csv_print_text(FILE *out, const char *text);

bool wants_colour(FILE *out);     // a terminal, unless NO_COLOR is set
size_t terminal_width(FILE *out); // 100 where it is not a terminal
size_t display_width(const char *printable);

// Prints the text from the current column, `indent`, and ends its last line.
void print_wrapped(FILE *out, const char *text, size_t indent, size_t width);
// Lines of source, indented, with an empty line before and after them.
void print_code(FILE *out, const char *lines, size_t indent);
void print_notes(FILE *out, const string_list *notes, enum output_format format); // text or CSV
void print_filter(FILE *out, const char *filter); // the line above a table

// A share of a total as ` 50.3%` and as a bar.
struct shown show_percent(uint64_t part, uint64_t total);
void text_add_bar(struct text *text, double share);

// A grid of text cells, printed with its columns aligned.
struct grid {
    const char *alignment; // a letter for each column: l, r, b for a bar, or n for names
    string_list cells;     // row by row; the first row is the heading
    bool headless;         // but not in this one
};

void grid_add(struct grid *grid, const char *format, ...) PRINTF_LIKE(2, 3); // made printable
// The same, or an empty cell.
void grid_add_if(struct grid *grid, bool is_shown, const char *format, ...) PRINTF_LIKE(3, 4);
// Two cells, a percent and a bar; both are empty for a total of 0.
void grid_add_share(struct grid *grid, uint64_t part, uint64_t total, bool with_bar);
void grid_print(FILE *out, const struct grid *grid, enum output_format format); // text or CSV
void grid_deinit(struct grid *grid);
#define AUTO_GRID CLEANUP(grid_deinit)
