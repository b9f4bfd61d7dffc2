// The conditions that events must meet, and the chunks that may hold such events.
#pragma once

#include "expr/evaluator.h"
#include "query/analysis.h"

struct selection { // threads share it
    const struct analysis *analysis;
    const struct experiment *experiment;
    struct expr *conditions; // the filter and en_desc; NULL without either
    size_t condition_count;
    struct shape shape; // of the filter
    number_list chunks;
};

// `selection` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *selection_init(struct selection *selection, struct analysis *analysis,
                                        const char *filter);
void selection_deinit(struct selection *selection);
