#include "locate/entries.h"

#include <string.h>

const struct entry_traits entry_traits[ENTRY_KIND_COUNT] = {
    [ENTRY_TASK] = {PAYLOAD_PLAIN, sizeof(struct task_change)},
    [ENTRY_MAPPING] = {PAYLOAD_MAPPING},
    [ENTRY_SAMPLE] = {PAYLOAD_SIGHTING},
    [ENTRY_RESAMPLED] = {PAYLOAD_SIGHTING},
    [ENTRY_WAIT] = {PAYLOAD_SIGHTING},
    [ENTRY_WAKE] = {PAYLOAD_SIGHTING},
    [ENTRY_KERNEL_EVENT] = {PAYLOAD_SIGHTING},
    [ENTRY_OUTER_ID] = {PAYLOAD_PLAIN, sizeof(struct outer_id)},
    [ENTRY_SWITCH_SAMPLE] = {PAYLOAD_SIGHTING},
    [ENTRY_SWITCH] = {PAYLOAD_PLAIN, sizeof(struct context_switch)},
};

void sighting_init(struct sighting *sighting, uint32_t pid, uint32_t tid, uint64_t time) {
    memset(sighting, 0, offsetof(struct sighting, event));
    sighting->pid = pid;
    sighting->tid = tid;
    sighting->time = time;
    sighting->stack.user.registers = sighting->registers;
    sighting->event.known = 0;
}

struct thread *sighting_thread(struct sighting *sighting, struct program *program) {
    struct thread *thread = program_thread(program, sighting->pid, sighting->tid, sighting->time);
    thread_stamp(thread, &sighting->event);
    if (sighting->thread_pointer)
        thread_set_pointer(thread, sighting->thread_pointer);
    return thread;
}

void task_change_apply(const struct task_change *change, struct program *program, uint64_t time) {
    uint32_t pid = change->pid, tid = change->tid;
    switch (change->kind) {
    case TASK_FORK:
        program_fork(program, change->parent_pid, change->parent_tid, pid, tid, time);
        break;
    case TASK_EXEC:
        program_exec(program, pid, tid, change->name, time);
        break;
    case TASK_RENAME:
        program_rename(program, pid, tid, change->name);
        break;
    case TASK_EXIT:
        program_exit(program, pid, tid, time);
        break;
    case TASK_FOUND:
        program_thread(program, pid, tid, time);
        break;
    }
    if (change->stack_high)
        thread_set_stack(program_thread(program, pid, tid, time), change->stack_low,
                         change->stack_high);
}
