// A line for each stack, as flame graph tools read them.
#include "export/export.h"
#include "views/calls.h"

#include <inttypes.h>

static void print_name(FILE *out, const struct catalog *catalog, uint64_t function) {
    AUTO_FREE char *name = function ? printable_copy(catalog_function(catalog, function)->name)
                                    : copy_string("<Unknown>");
    for (const char *byte = name; *byte; byte++)
        fputc(*byte == ';' ? ':' : *byte, out);
}

struct error *export_folded(FILE *out, const struct export_request *request) {
    struct query query = {.filter = request->filter, .metrics = request->metrics};
    CLEANUP(calltree_deinit) struct calltree tree = {0};
    TRY(calltree_init(&tree, request->analysis, &query, 0));
    const struct table_metric *metric = &tree.stacks.metrics[0];
    if (request->metrics && tree.stacks.metric_count > 1)
        return error_usage("folded stacks carry one metric; give one, such as --metrics cpu");
    if (!metric->recorded)
        return error_new("%s was not recorded; `mobj info` lists the metrics that were",
                         metric->name);
    AUTO_ARRAY number_list path = {0};
    ARRAY_EACH(node, &tree.nodes) {
        path.count = node->depth ? node->depth - 1 : 0;
        ARRAY_PUSH(&path, node->function);
        if (!node->exclusive.of[0].count)
            continue;
        for (size_t i = 0; i < path.count; i++) {
            print_name(out, analysis_catalog(request->analysis), path.items[i]);
            fputc(i + 1 < path.count ? ';' : ' ', out);
        }
        fprintf(out, "%" PRIu64 "\n", node->exclusive.of[0].count);
    }
    return NULL;
}
