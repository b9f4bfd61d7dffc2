#include "measure/questions.h"

#include "runtimes/runtimes.h"

#include <string.h>

struct error *open_run(const char *path, struct analysis **analysis) {
    return analysis_open(&(struct analysis_options){&path, 1, .skip_startup_files = true},
                         analysis);
}

struct error *ask_run(struct analysis *analysis, const char *filter, const char *const *keys,
                      const char *metrics, struct table *table) {
    AUTO_FREE char *sort = copy_substring(metrics, strcspn(metrics, ","));
    struct query query = {.filter = filter, .metrics = metrics, .sort = sort, .bare = true};
    CLEANUP(string_list_deinit) string_list terms = {0};
    for (; *keys; keys++) {
        ARRAY_PUSH(&terms, format_string("0+(%s)", *keys));
        query.by[query.by_count++] = terms.items[terms.count - 1];
    }
    return query_run(analysis, &query, table);
}

const char *own_function(const struct catalog *catalog, uint64_t stack) {
    uint64_t own = catalog_stack(catalog, stack)->instruction;
    for (; stack; stack = catalog_stack(catalog, stack)->caller) {
        uint64_t id = catalog_stack(catalog, stack)->instruction;
        const struct instruction_row *instruction = catalog_instruction(catalog, id);
        if (instruction->module && !(instruction->address >> 63) &&
            !is_runtime_library(catalog_module(catalog, instruction->module)->path)) {
            own = id;
            break;
        }
    }
    return catalog_function(catalog, catalog_outermost_frame(catalog, own)->function)->name;
}
