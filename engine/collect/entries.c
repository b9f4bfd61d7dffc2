#include "collect/entries.h"

void task_change_apply(const struct task_change *change, struct program *program, uint64_t tstamp) {
    uint32_t pid = change->pid, tid = change->tid;
    switch (change->kind) {
    case TASK_FORK:
        program_fork(program, change->parent_pid, change->parent_tid, pid, tid, tstamp);
        break;
    case TASK_EXEC:
        program_exec(program, pid, tid, change->name, tstamp);
        break;
    case TASK_RENAME:
        program_rename(program, pid, tid, change->name);
        break;
    case TASK_EXIT:
        program_exit(program, pid, tid, tstamp);
        break;
    }
    if (change->stack_high)
        thread_set_stack(program_thread(program, pid, tid, tstamp), change->stack_low,
                         change->stack_high);
}

void mapping_change_apply(const struct mapping_change *change, struct program *program,
                          uint64_t tstamp) {
    struct mapping_report report = change->report;
    report.path = change->path;
    program_map(program, change->pid, &report, tstamp);
}

struct stack_sample sighting_stack(const struct sighting *sighting) {
    const uint8_t *stack = (const uint8_t *)(sighting->words + sighting->chain_length);
    return (struct stack_sample){.user = {.registers = sighting->registers,
                                          .known = sighting->known,
                                          .stack = sighting->stack_size ? stack : NULL,
                                          .stack_size = sighting->stack_size},
                                 .chain = sighting->chain_length ? sighting->words : NULL,
                                 .chain_length = sighting->chain_length};
}
