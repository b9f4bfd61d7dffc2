#include "locate/naming/naming.h"

void naming_deinit(struct naming *naming) {
    map_deinit(&naming->awaited_stacks);
    map_deinit(&naming->futex_kinds);
    map_deinit(&naming->lock_calls);
    error_destroy(TAKE(naming->failure));
}

void naming_write(struct naming *naming, const struct event *event) {
    if (!naming->failure)
        naming->failure = writer_add(naming->writer, event);
}

void naming_write_interval(struct naming *naming, const struct event *event, uint64_t began,
                           uint64_t end) {
    if (!naming->failure)
        naming->failure = writer_add_interval(naming->writer, event, began, end);
}

void naming_name_data(struct naming *naming, struct thread *thread, struct data_clues clues,
                      struct event *event) {
    struct heap_block block;
    if (naming->live.find_block && event_has(event, COLUMN_VADDR) &&
        naming->live.find_block(naming->live.context, thread_pid(thread), event, &block))
        clues.block = &block;
    thread_name_data(thread, &clues, event);
}

const struct function_row *stack_leaf_function(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    return catalog_function(catalog, catalog_outermost_frame(catalog, instruction)->function);
}
