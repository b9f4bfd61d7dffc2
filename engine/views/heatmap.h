// A metric by address and time. Rows are aligned stretches of one power-of-two size, the smallest
// at which those that hold an event still fit; empty address space gets no row.
#pragma once

#include "views/timeline.h"

enum {
    HEATMAP_ROWS_LIMIT = 1024,
    HEATMAP_COLUMNS_LIMIT = 1024
};

struct heatmap_request {
    const char *filter;      // NULL or "" keeps every event
    const char *metric;      // an additive one
    bool physical;           // PADDR rather than VADDR
    uint64_t low, high;      // the addresses to keep, both included
    struct time_range range; // with a `to` of 0, the whole recording
    size_t rows, columns;    // at most; two rows or more
    unsigned least_shift;    // a row spans at least 1 << least_shift bytes; below 64
};

struct heatmap_row {
    uint64_t start;           // of its stretch
    uint64_t lowest, highest; // addresses seen in it
    uint64_t total, *cells;
    char *label; // printable: what lay there; NULL for none
};

struct heatmap {
    unsigned shift; // a row spans 1 << shift bytes
    struct time_range range;
    uint64_t column_width; // ns
    size_t column_count;
    struct heatmap_row *rows; // by rising address
    size_t row_count;
};

// On failure the heat map is left zeroed. heatmap_deinit accepts a zeroed one.
MUST_CHECK struct error *heatmap_run(struct analysis *analysis,
                                     const struct heatmap_request *request,
                                     struct heatmap *heatmap);
void heatmap_deinit(struct heatmap *heatmap);
#define AUTO_HEATMAP CLEANUP(heatmap_deinit)
