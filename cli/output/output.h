// Tables and their parts as text, CSV and JSON.
#pragma once

#include "query/query.h"

#include <jansson.h>

enum output_format {
    FORMAT_TEXT,
    FORMAT_CSV,
    FORMAT_JSON
};

extern const char *const format_names[]; // ends with NULL

// Text rows are numbered from 1 when `numbered` is set. CSV notes go to stderr.
void table_print(FILE *out, const struct table *table, enum output_format format, bool numbered);
json_t *table_to_json(const struct table *table);

// A metric's value for people: 1.23 s, 4,096, 27.1, or "not recorded".
struct shown show_metric(const struct table_metric *metric, union metric_value value);
json_t *json_metric(const struct table_metric *metric, union metric_value value);

json_t *json_name(const char *name);       // foreign text made printable; null for NULL
json_t *json_count(uint64_t count);        // an integer, or a real past 2^63
json_t *json_address(uint64_t value);      // "0x..."
void json_print(FILE *out, json_t *value); // takes the reference, and ends the line

// One CSV cell of text: quoted where needed, and never a formula to a spreadsheet.
void csv_print_text(FILE *out, const char *text);

bool wants_colour(FILE *out);     // a terminal, unless NO_COLOR is set
size_t terminal_width(FILE *out); // 100 where it is not a terminal
size_t display_width(const char *printable);

// A grid of text cells, printed with its columns aligned.
struct grid {
    const char *alignment; // a letter for each column: l or r
    string_list cells;     // row by row; the first row is the heading
};

void grid_add(struct grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);    // made printable
void grid_print(FILE *out, const struct grid *grid, enum output_format format); // text or CSV
void grid_deinit(struct grid *grid);
#define AUTO_GRID CLEANUP(grid_deinit)
