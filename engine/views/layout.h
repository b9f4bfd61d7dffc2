// A type's fields with their offsets and holes, and what each field cost.
#pragma once

#include "views/layout_rows.h"

struct layout {
    struct table fields; // for its metrics, totals, filter and notes
    uint64_t resampled;  // of the whole's cost in the first metric
    uint64_t line_size;
    uint64_t line_offset; // of the first byte in its cache line
    bool is_placed;       // else line_offset is assumed to be 0
    layout_rows rows;
};

// `name` is a variable's or a type's, or #N and type#N for the DataObject or Type with the key N.
// A type's costs are those of all its instances, even inside
// other types. Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *layout_init(struct layout *view, struct analysis *analysis,
                                     const struct query *query, const char *name);
void layout_deinit(struct layout *view);
