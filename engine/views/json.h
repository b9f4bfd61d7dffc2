// Names, numbers and metrics as JSON.
#pragma once

#include "query/table.h"

#include <jansson.h>

json_t *json_metric(const struct table_metric *metric, union metric_value value);

json_t *json_name(const char *name);  // foreign text made printable; null for NULL
json_t *json_count(uint64_t count);   // an integer, or a real past 2^63
json_t *json_figure(double figure);   // null unless it is finite
json_t *json_address(uint64_t value); // "0x..."
json_t *json_names(const string_list *names);
// The units of the metrics that have one, by name.
json_t *json_units(const struct table_metric *metrics, size_t count);
// Sets a member for each metric: its value, or its total where `values` is NULL.
void json_set_metrics(json_t *object, const struct table_metric *metrics, size_t count,
                      const union metric_value *values);
