// The lines under a table: what it cannot show, why, and what would mend that.
// They rest on the catalog and on tallies of the query's own pass, so they read no event twice.
#pragma once

#include "labels/names.h"
#include "query/run/gather.h"

enum {
    HINTED_MODULES_LIMIT = 4
};

struct row_findings { // about the rows that are shown; it starts zeroed
    bool has_unknown[QUERY_KEYS_LIMIT];
    uint64_t mixed_rows; // whose virtual address is of several memories
    uint64_t hinted_modules[HINTED_MODULES_LIMIT];
};

void notes_inspect_row(const struct plan *plan, const struct table_row *row,
                       struct space_range spaces, struct row_findings *findings);
void notes_write(const struct gathering *gathering, const struct row_findings *findings,
                 struct table *table);
