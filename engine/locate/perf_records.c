#include "locate/perf_records.h"

#include <sys/mman.h>

static bool is_guests(const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode == PERF_RECORD_MISC_GUEST_KERNEL || mode == PERF_RECORD_MISC_GUEST_USER;
}

// A 32-bit thread's registers are left unknown: neither the decoder nor the unwinder reads them.
static void take_user_state(const struct perf_sample *sample, struct sighting *sighting) {
    const struct perf_registers *registers = &sample->user_registers;
    struct user_state *user = &sighting->stack.user;
    if (registers->abi != PERF_SAMPLE_REGS_ABI_64)
        return;
    user->known = registers->mask & ((UINT64_C(1) << ISA_REGISTERS) - 1);
    for (size_t number = 0, place = 0; number < ISA_REGISTERS; number++)
        sighting->registers[number] =
            user->known >> number & 1 ? perf_word(registers->values, place++) : 0;
    user->stack = sample->user_stack;
    user->stack_size = sample->user_stack_size;
}

void sighting_of_sample(const struct perf_record *record, uint64_t time,
                        struct sighting *sighting) {
    bool has_ids = record->fields & PERF_SAMPLE_TID;
    sighting_init(sighting, has_ids ? record->pid : NO_ID, has_ids ? record->tid : NO_ID, time);
    if (record->fields & PERF_SAMPLE_TIME)
        event_set(&sighting->event, COLUMN_TSTAMP, time);
    sighting->is_guests = is_guests(record);
    sighting->stack.is_late = record->misc & PERF_RECORD_MISC_EXACT_IP;
    sighting->stack.chain = (const void *)record->sample.call_chain.bytes;
    sighting->stack.chain_length = record->sample.call_chain.count;
    take_user_state(&record->sample, sighting);
}

void locate_switch_sample(struct locator *locator, struct sighting *sighting, uint64_t period) {
    sighting->event.known = 0;
    event_set(&sighting->event, COLUMN_TSTAMP, sighting->time);
    event_set(&sighting->event, COLUMN_PERIOD, max_u64(period, 1));
    locator_pass(locator, ENTRY_SWITCH_SAMPLE, sighting->time, sighting);
}

static void take_switch(struct locator *locator, const struct perf_record *record, uint64_t time) {
    struct context_switch change = {
        record->pid, record->tid, record->fields & PERF_SAMPLE_CPU ? record->cpu : NO_NUMBER,
        record->context_switch.is_out, record->context_switch.is_preemption};
    if (record->fields & PERF_SAMPLE_TIME)
        locator_pass(locator, ENTRY_SWITCH, time, &change);
}

static void take_mapping(struct locator *locator, const struct perf_record *record, uint64_t time) {
    const struct perf_mmap *mmap = &record->mmap;
    struct mapping_change change = {
        .pid = perf_record_in_kernel(record) ? NO_ID : mmap->pid,
        .report = {.start = mmap->start,
                   .end = mmap->start + min_u64(mmap->length, UINT64_MAX - mmap->start),
                   .offset = mmap->offset,
                   .device = mmap->device,
                   .inode = mmap->inode,
                   .generation = mmap->generation,
                   .executable = mmap->protection & PROT_EXEC,
                   .shared = mmap->flags & MAP_SHARED,
                   .path = mmap->path,
                   .build_id = mmap->build_id_size ? mmap->build_id : NULL,
                   .build_id_size = mmap->build_id_size}};
    if (change.report.start < change.report.end && !is_guests(record))
        locator_pass(locator, ENTRY_MAPPING, time, &change);
}

static void take_name(struct locator *locator, const struct perf_comm *comm, uint64_t time) {
    struct task_change change = {comm->is_exec ? TASK_EXEC : TASK_RENAME, comm->pid, comm->tid};
    locator_change_task(locator, time, change, comm->name);
}

static void take_task(struct locator *locator, const struct perf_record *record, uint64_t time) {
    const struct perf_task *task = &record->task;
    // perf makes one up for each thread that was already running, and lists its mappings itself.
    bool is_made_up = record->misc & PERF_RECORD_MISC_FORK_EXEC || !record->time;
    enum task_change_kind kind = record->type == PERF_RECORD_EXIT ? TASK_EXIT
                                 : is_made_up                     ? TASK_FOUND
                                                                  : TASK_FORK;
    struct task_change change = {kind, task->pid, task->tid, task->parent_pid, task->parent_tid};
    locator_change_task(locator, time, change, NULL);
}

void locate_side_record(struct locator *locator, const struct perf_record *record, uint64_t time) {
    switch (record->type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        take_switch(locator, record, time);
        break;
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mapping(locator, record, time);
        break;
    case PERF_RECORD_COMM:
        take_name(locator, &record->comm, time);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(locator, record, time);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        locator_pass(locator, ENTRY_LOST, time, &(uint64_t){record->lost});
        break;
    case PERF_RECORD_THROTTLE:
        locator_pass(locator, ENTRY_THROTTLED, time, &(uint64_t){1});
        break;
    default:
        break;
    }
}
