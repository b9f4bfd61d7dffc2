#include "views/json.h"

#include <inttypes.h>
#include <math.h>

json_t *json_name(const char *name) {
    if (!name)
        return json_null();
    AUTO_FREE char *printable = printable_copy(name);
    return json_string(printable);
}

json_t *json_names(const string_list *names) {
    json_t *array = json_array();
    ARRAY_EACH(name, names)
        json_array_append_new(array, json_name(*name));
    return array;
}

json_t *json_count(uint64_t count) {
    return count <= INT64_MAX ? json_integer((json_int_t)count) : json_real((double)count);
}

json_t *json_figure(double figure) {
    return isfinite(figure) ? json_real(figure) : json_null();
}

json_t *json_address(uint64_t value) {
    return json_sprintf("0x%" PRIx64, value);
}

json_t *json_metric(const struct table_metric *metric, union metric_value value) {
    if (!metric->recorded)
        return json_null();
    if (metric->form != METRIC_RATIO)
        return json_count(value.count);
    return json_figure(value.ratio);
}

json_t *json_units(const struct table_metric *metrics, size_t count) {
    json_t *units = json_object();
    for (size_t i = 0; i < count; i++)
        if (*metrics[i].unit)
            json_object_set_new(units, metrics[i].name, json_string(metrics[i].unit));
    return units;
}

void json_set_metrics(json_t *object, const struct table_metric *metrics, size_t count,
                      const union metric_value *values) {
    for (size_t i = 0; i < count; i++)
        json_object_set_new(object, metrics[i].name,
                            json_metric(&metrics[i], values ? values[i] : metrics[i].total));
}
