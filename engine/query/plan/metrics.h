// What an experiment recorded of the metrics, and the reading of a metric list.
#pragma once

#include "query/plan/metric_table.h"

enum {
    QUANTITIES_LIMIT = 2 * QUERY_METRICS_LIMIT
};

// What is gathered from events. A metric is one quantity, or the ratio of two.
struct quantity {
    const struct quantity_kind *kind;
    uint64_t counter;      // its id, for a counter
    enum metric_form form; // never METRIC_RATIO
    bool recorded;
};

struct metric {
    char *name;
    const char *unit;
    bool is_ratio;
    size_t quantity, divisor;
};

struct metrics {
    const struct experiment *experiment;
    struct quantity quantities[QUANTITIES_LIMIT];
    size_t quantity_count;
    struct metric items[QUERY_METRICS_LIMIT];
    size_t count;
};

void metrics_deinit(struct metrics *metrics);

// Adds a metric unless it is there, and gives its place. A failure changes nothing.
MUST_CHECK struct error *metrics_add(struct metrics *metrics, const char *name, size_t *place);
bool metric_is_recorded(const struct metrics *metrics, size_t place);
enum metric_form metric_form_of(const struct metrics *metrics, size_t place);
// Gives `mem` and its like the unit of the files of these chunks. Fails when they disagree.
MUST_CHECK struct error *metrics_settle_units(struct metrics *metrics, const number_list *chunks);

// In the file with this EXPID, or with 0 in any.
bool quantity_is_recorded(const struct experiment *experiment, uint64_t expid,
                          const struct quantity_kind *kind);
const char *quantity_name(const struct experiment *experiment, const struct quantity *quantity);
const char *quantity_remedy(const struct quantity_kind *kind); // how to record it

typedef ARRAY(struct metric_description) metric_list;
void metrics_describe(const struct experiment *experiment, metric_list *list);

// As metric_expression() in analysis.h.
MUST_CHECK struct error *metric_as_expression(const struct experiment *experiment,
                                              const char *metric, char **expression);
