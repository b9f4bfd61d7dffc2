// Writes small experiments by hand, and asks them questions whose answers are plain text.
#pragma once

#include "query/query.h"
#include "store/writer.h"

struct event_cell {
    enum column column;
    uint64_t value;
};

// An experiment that a clock recorded, with one process (100), its space and a thread (100).
struct writer *begin_experiment(const char *name);
void end_experiment(struct writer *writer);

// Adds `count` equal events: add_events(writer, 3, KIND_CLOCK, {COLUMN_VADDR, 64}). They have the
// first thread and space unless they say otherwise.
#define add_events(writer, count, kind, ...)                                                       \
    add_cells(writer, count,                                                                       \
              (struct event_cell[]){{COLUMN_KIND, kind}, __VA_ARGS__, {COLUMN_COUNT}})
void add_cells(struct writer *writer, size_t count, const struct event_cell *cells);

// `names` are parted by spaces. `rc` is the text of an rc file, or NULL.
struct analysis *open_experiments(const char *names, const char *rc);

// The rows, as "KEY(LABEL),KEY=VALUE,VALUE; ...". A named key shows only its label. The text lives
// until the next call.
const char *rows_of(struct analysis *analysis, struct query query);
const char *metrics_of(struct analysis *analysis, struct query query); // "mem samples"
const char *notes_of(struct analysis *analysis, struct query query);   // one on each line

#define QUERY(...) ((struct query){__VA_ARGS__})
#define BY(...)                                                                                    \
    .by = {__VA_ARGS__}, .by_count = sizeof((const char *[]){__VA_ARGS__}) / sizeof(const char *)

#define assert_contains(text, part) check_contains(text, part, __FILE__, __LINE__)
void check_contains(const char *text, const char *part, const char *file, int line);
