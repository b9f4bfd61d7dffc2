#include "locate/naming/naming.h"

#include "locate/naming/long_waits.h"
#include "locate/naming/owners.h"

void naming_deinit(struct naming *naming) {
    map_deinit(&naming->awaited_stacks);
    map_deinit(&naming->futex_kinds);
    descriptors_deinit(&naming->descriptors);
    kernel_time_deinit(&naming->kernel_time);
    kernel_entries_deinit(&naming->kernel_entries);
    map_deinit(&naming->lock_calls);
    long_waits_deinit(&naming->long_waits);
    map_deinit(&naming->outer_ids);
    map_deinit(&naming->release_stacks);
    causes_deinit(&naming->causes);
    error_destroy(TAKE(naming->failure));
}

void naming_write(struct naming *naming, const struct event *event) {
    if (!naming->failure)
        naming->failure = causes_add(&naming->causes, naming->writer, event);
}

void naming_write_interval(struct naming *naming, const struct event *event, uint64_t began,
                           uint64_t end) {
    struct event interval = *event;
    if (end % INTERVAL_SLICE == 0) // so it goes on
        name_present_owner(naming->program, naming->catalog, end - began, &interval);
    if (!naming->failure)
        naming->failure =
            causes_add_interval(&naming->causes, naming->writer, &interval, began, end);
}

void naming_write_lump(struct naming *naming, const struct event *lump, uint64_t end) {
    if (!naming->failure)
        naming->failure = causes_add_lump(&naming->causes, naming->writer, lump, end);
}

void naming_settle(struct naming *naming, uint64_t time) {
    if (!naming->failure)
        naming->failure = time == UINT64_MAX ? causes_finish(&naming->causes, naming->writer)
                                             : causes_settle(&naming->causes, naming->writer, time);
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
