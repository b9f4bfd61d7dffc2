// Hands each record from the rings to the part of the collector that it concerns.
#include "collect/collector.h"
#include "collect/samples.h"
#include "collect/sleeps.h"
#include "collect/states.h"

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

static bool is_profiled(const struct collector *collector, const struct perf_record *record) {
    const struct thread *thread = program_find_thread(collector->program, record->tid);
    return collector->options.all_processes || (thread && !thread_has_ended(thread));
}

static void handle_sample(struct collector *collector, const struct open_event *source,
                          const struct perf_record *record, uint64_t tstamp) {
    if (samples_switches(source) && !states_wants(collector->states, record->pid, record->tid))
        return;
    if (is_cpu_wide(source) && !is_profiled(collector, record))
        return;
    uint64_t registers[ISA_REGISTERS] = {0};
    struct stack_sample stack = {.user = user_state_of(&record->sample, registers),
                                 .chain = (const void *)record->sample.call_chain.bytes,
                                 .chain_length = record->sample.call_chain.count};
    struct thread *thread = program_thread(collector->program, record->pid, record->tid, tstamp);
    struct event event = {0};
    if (samples_switches(source)) {
        event_set(&event, COLUMN_TSTAMP, tstamp);
        sleep_describe_switch(collector, thread, &stack, &event);
        states_explain_next(collector->states, thread, max_u64(record->sample.period, 1), &event);
        return;
    }
    if (!convert(source, record, &event))
        return;
    event_set(&event, COLUMN_TSTAMP, tstamp);
    if (collector->states)
        states_saw_running(collector->states, record->tid);
    if (!source->planned || source->planned->derives_address)
        collect_timed_sample(collector, thread, &stack, 0, &event);
    else
        collect_event_sample(collector, thread, &stack, source->attr.precise_ip > 0, &event);
}

static void handle_mapping(struct collector *collector, const struct perf_mmap *mmap,
                           uint64_t tstamp) {
    struct mapping_report report = {.start = mmap->start,
                                    .end = mmap->start + mmap->length,
                                    .offset = mmap->offset,
                                    .device = mmap->device,
                                    .inode = mmap->inode,
                                    .generation = mmap->generation,
                                    .executable = mmap->protection & PROT_EXEC,
                                    .shared = mmap->flags & MAP_SHARED,
                                    .path = mmap->path};
    program_map(collector->program, mmap->pid, &report, tstamp);
}

static void handle_loss(struct collector *collector, const struct perf_record *record) {
    const struct open_event *source = sampler_find(collector->options.perf, record->id);
    if (source && samples_switches(source))
        collector->totals.lost_switch_samples += record->lost;
    else
        collector_lose(collector, record->lost);
}

static bool is_followed(const struct collector *collector, uint32_t pid) {
    return !collector->options.only_pid || pid == collector->options.only_pid;
}

static void handle_side_record(struct collector *collector, const struct perf_record *record,
                               uint64_t tstamp) {
    switch (record->type) {
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        if (collector->states && is_followed(collector, record->pid))
            states_switch(collector->states, record, tstamp);
        break;
    case PERF_RECORD_MMAP2:
        if (is_followed(collector, record->mmap.pid))
            handle_mapping(collector, &record->mmap, tstamp);
        break;
    case PERF_RECORD_COMM:
        if (is_followed(collector, record->comm.pid) && record->comm.is_exec)
            collector_exec(collector, &record->comm, tstamp);
        else if (is_followed(collector, record->comm.pid))
            program_rename(collector->program, record->comm.pid, record->comm.tid,
                           record->comm.name);
        break;
    case PERF_RECORD_FORK:
        if (is_followed(collector, record->task.pid))
            collector_fork(collector, &record->task, tstamp);
        break;
    case PERF_RECORD_EXIT:
        if (is_followed(collector, record->task.pid))
            collector_exit(collector, record->task.pid, record->task.tid, tstamp);
        break;
    case PERF_RECORD_LOST:
    case PERF_RECORD_LOST_SAMPLES:
        handle_loss(collector, record);
        break;
    case PERF_RECORD_THROTTLE:
        collector->totals.throttled++;
        break;
    default:
        break;
    }
}

void collect_perf_record(struct collector *collector, const struct entry *entry) {
    const struct perf_event_header *header = (const void *)entry->payload;
    struct perf_layout trailer = sampler_trailer();
    uint64_t tstamp = collector_tstamp(collector, entry->time), id;
    struct perf_record record;
    if (header->type != PERF_RECORD_SAMPLE) {
        if (perf_record_decode(&trailer, header, entry->size, &record))
            handle_side_record(collector, &record, tstamp);
        return;
    }
    if (!perf_record_peek_id(&trailer, header, entry->size, &id))
        return;
    const struct open_event *source = sampler_find(collector->options.perf, id);
    if (source && perf_record_decode(&source->layout, header, entry->size, &record) &&
        is_followed(collector, record.pid))
        handle_sample(collector, source, &record, tstamp);
}
