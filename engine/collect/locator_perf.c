// Reads the records from the rings for the locator.
#include "collect/locator.h"

#include <sys/mman.h>

// A 32-bit thread's registers are left unknown: neither the decoder nor the unwinder reads them.
static struct user_state user_state_of(const struct perf_sample *sample,
                                       uint64_t registers[ISA_REGISTERS]) {
    struct user_state user = {.registers = registers};
    if (sample->user_registers.abi != PERF_SAMPLE_REGS_ABI_64)
        return user;
    for (unsigned number = 0; number < ISA_REGISTERS; number++)
        if (perf_register(&sample->user_registers, number, &registers[number]))
            user.known |= UINT64_C(1) << number;
    user.stack = sample->user_stack;
    user.stack_size = sample->user_stack_size;
    return user;
}

static bool convert(const struct open_event *source, const struct perf_record *record,
                    struct event *event) {
    if (source->planned)
        return planned_event_convert(source->planned, record, event);
    struct sample_meaning meaning = sample_meaning_of(&source->attr);
    sample_to_event(&meaning, record, event);
    return true;
}

static bool is_followed(const struct locator *locator, uint32_t pid) {
    return !locator->options.only_pid || pid == locator->options.only_pid;
}

static bool is_profiled(const struct locator *locator, const struct perf_record *record) {
    const struct thread *thread = program_find_thread(locator->program, record->tid);
    return locator->options.all_processes || (thread && !thread_has_ended(thread));
}

static void handle_sample(struct locator *locator, const struct open_event *source,
                          const struct perf_record *record) {
    if (!is_followed(locator, record->pid) ||
        (is_cpu_wide(source) && !is_profiled(locator, record)))
        return;
    uint64_t registers[ISA_REGISTERS] = {0};
    struct capture capture = {.pid = record->pid,
                              .tid = record->tid,
                              .stack = {.user = user_state_of(&record->sample, registers),
                                        .chain = (const void *)record->sample.call_chain.bytes,
                                        .chain_length = record->sample.call_chain.count}};
    if (samples_switches(source))
        event_set(&capture.event, COLUMN_PERIOD, max_u64(record->sample.period, 1));
    else if (!convert(source, record, &capture.event))
        return;
    event_set(&capture.event, COLUMN_TSTAMP, locator_tstamp(locator, record->time));
    if (samples_switches(source))
        locator_pass_sighting(locator, ENTRY_SWITCH_SAMPLE, &capture);
    else if (!source->planned || source->planned->derives_address)
        locate_timed_sample(locator, &capture);
    else
        locate_event(locator, ENTRY_SAMPLE, &capture, source->attr.precise_ip > 0);
}

static void handle_switch(struct locator *locator, const struct perf_record *record) {
    struct context_switch *passed = is_followed(locator, record->pid)
                                        ? locator_pass(locator, ENTRY_SWITCH, sizeof *passed)
                                        : NULL;
    if (passed)
        *passed = (struct context_switch){record->pid, record->tid, record->cpu,
                                          record->context_switch.is_out,
                                          record->context_switch.is_preemption};
}

static void handle_mapping(struct locator *locator, const struct perf_mmap *mmap) {
    struct mapping_report report = {.start = mmap->start,
                                    .end = mmap->start + mmap->length,
                                    .offset = mmap->offset,
                                    .device = mmap->device,
                                    .inode = mmap->inode,
                                    .generation = mmap->generation,
                                    .executable = mmap->protection & PROT_EXEC,
                                    .shared = mmap->flags & MAP_SHARED,
                                    .path = mmap->path};
    if (is_followed(locator, mmap->pid))
        locator_change_mapping(locator, mmap->pid, &report);
}

static void handle_name(struct locator *locator, const struct perf_comm *comm) {
    struct task_change change = {comm->is_exec ? TASK_EXEC : TASK_RENAME, comm->pid, comm->tid};
    if (is_followed(locator, comm->pid))
        locator_change_task(locator, change, comm->name);
}

static void handle_task(struct locator *locator, enum task_change_kind kind,
                        const struct perf_task *task) {
    struct task_change change = {kind, task->pid, task->tid, task->parent_pid, task->parent_tid};
    if (is_followed(locator, task->pid))
        locator_change_task(locator, change, NULL);
}

static void handle_loss(struct locator *locator, const struct perf_record *record) {
    const struct open_event *source = sampler_find(locator->options.sampler, record->id);
    bool only_details = source && samples_switches(source);
    locator_pass_number(locator, only_details ? ENTRY_LOST_SWITCH_SAMPLES : ENTRY_LOST,
                        record->lost);
}

static void handle_side_record(struct locator *locator, const struct perf_record *record) {
    switch (record->type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        handle_switch(locator, record);
        break;
    case PERF_RECORD_MMAP2:
        handle_mapping(locator, &record->mmap);
        break;
    case PERF_RECORD_COMM:
        handle_name(locator, &record->comm);
        break;
    case PERF_RECORD_FORK:
        handle_task(locator, TASK_FORK, &record->task);
        break;
    case PERF_RECORD_EXIT:
        handle_task(locator, TASK_EXIT, &record->task);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        handle_loss(locator, record);
        break;
    case PERF_RECORD_THROTTLE:
        locator_pass_number(locator, ENTRY_THROTTLED, 1);
        break;
    default:
        break;
    }
}

void locate_perf_record(struct locator *locator, const struct entry *entry) {
    const struct perf_event_header *header = (const void *)entry->payload;
    struct perf_layout trailer = sampler_trailer();
    struct perf_record record;
    uint64_t id;
    if (header->type != PERF_RECORD_SAMPLE) {
        if (perf_record_decode(&trailer, header, entry->size, &record))
            handle_side_record(locator, &record);
    } else if (perf_record_peek_id(&trailer, header, entry->size, &id)) {
        const struct open_event *source = sampler_find(locator->options.sampler, id);
        if (source && perf_record_decode(&source->layout, header, entry->size, &record))
            handle_sample(locator, source, &record);
    }
}
