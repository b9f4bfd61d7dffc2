// The notes of a table: what it cannot show, why, and what would mend that.
// They rest on the catalog and on tallies of the query's own pass, so they read no event twice.
#pragma once

#include "labels/names.h"
#include "query/run/gathering.h"

enum {
    HINTED_MODULES_LIMIT = 4
};

struct shown_rows { // what calls for a note in them; it starts zeroed
    bool has_unknown[QUERY_KEYS_LIMIT];
    uint64_t mixed_rows; // whose virtual address is of several memories
    uint64_t hinted_modules[HINTED_MODULES_LIMIT];
};

void notes_inspect_row(const struct plan *plan, const struct table_row *row,
                       struct space_range spaces, struct shown_rows *shown_rows);
void notes_write(const struct gathering *gathering, const struct shown_rows *shown_rows,
                 struct table *table);
