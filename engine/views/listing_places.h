// The first step of both listings: the cost of each line or instruction of a function.
#pragma once

#include "views/listing.h"

struct place {
    uint64_t id; // in TABLE_LINES or TABLE_INSTRUCTIONS
    struct cost exclusive, inclusive;
};

typedef ARRAY(struct place) place_list;

// Fills in the view's stacks and function. Places come in no order; those that the filter leaves
// without cost are there too.
MUST_CHECK struct error *listing_places(struct listing *view, struct analysis *analysis,
                                        const struct query *query, const char *function,
                                        enum catalog_table table, place_list *places);
