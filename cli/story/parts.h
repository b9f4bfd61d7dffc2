// Private to story/: what is looked up for a story and for the pictures of its findings. Each sets
// members of `json`.
#pragma once

#include "diagnose/diagnosis.h"
#include "query/analysis.h"

#include <jansson.h>
#include <string.h>

struct illustration {
    struct analysis *analysis;
    const char *run_filter;
    const struct finding *finding;
    json_t *json;
};

MUST_CHECK struct error *add_sources(const struct illustration *illustration);
MUST_CHECK struct error *add_threads(const struct illustration *illustration);
MUST_CHECK struct error *add_top_tables(struct analysis *analysis,
                                        const struct diagnosis *diagnosis, json_t *json);

// NULL where the finding has no such value.
static inline const struct value *value_named(const struct finding *finding, const char *name) {
    ARRAY_EACH(named, &finding->values)
        if (strcmp(named->name, name) == 0 && named->value.form != AS_NOTHING)
            return &named->value;
    return NULL;
}
