#include "program/tasks.h"

#include "program/process/thread.h"

static void deinit_numbers(void *numbers) {
    map_deinit(numbers);
}

uint64_t thread_task(struct thread *thread, const struct user_state *user) {
    static const struct attachment_kind numbers_kind = {sizeof(struct map), deinit_numbers};
    struct space *space = thread_space(thread);
    uint64_t task = ASK_RUNTIMES(space_runtimes(space), task_of, space, user);
    if (!task)
        return 0;
    struct map *numbers = attach(&space->attachments, &numbers_kind);
    struct map_entry *entry = map_insert(numbers, task, 0, NULL);
    return entry->number = entry->number ?: numbers->count;
}

bool thread_explain_sleep(struct thread *thread, const struct user_state *user,
                          struct event *event) {
    return ASK_RUNTIMES(space_runtimes(thread_space(thread)), explain_sleep, thread, user, event);
}

// A process that was never sampled has not been asked for its runtimes, and is left alone.
static const struct runtime *polled_runtime(struct space *space) {
    if (space->runtimes.count && space_is_running(space))
        for (runtime_table runtime = space_runtimes(space); *runtime; runtime++)
            if ((*runtime)->poll_waits)
                return *runtime;
    return NULL;
}

struct thread *program_next_with_tasks(struct program *program, size_t *place) {
    while (*place < program->all_processes.count) {
        const struct process *process = program->all_processes.items[(*place)++];
        if (process->running && process->threads.count && polled_runtime(process->space))
            return process->threads.items[0];
    }
    return NULL;
}

void thread_poll_waits(struct thread *thread, parked_visitor *visit, void *context) {
    const struct runtime *runtime = polled_runtime(thread_space(thread));
    if (runtime)
        runtime->poll_waits(thread_space(thread), visit, context);
}
