// The view that groups by objects.
#include "output/views.h"

struct error *by_show(FILE *out, const struct view_request *request) {
    CLEANUP(string_list_deinit) string_list objects = {0};
    struct query query = *request->query;
    TRY(split_objects(request->name, &objects, &query));
    AUTO_TABLE struct table table = {0};
    TRY(query_run(request->analysis, &query, &table));
    table_print(out, &table, request->format, false);
    return NULL;
}
