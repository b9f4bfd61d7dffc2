#include "import/perf/spe_trace.h"

enum {
    TRACE_ARM_SPE = 4
};

void spe_trace_deinit(struct spe_trace *trace) {
    map_deinit(&trace->tids);
}

// The samples get an event of their own, with perf's name for them and the trace's period.
static void begin(struct spe_trace *trace) {
    struct perf_events *events = trace->features->events;
    struct recorded_event event = {
        .attr = {.type = PERF_TYPE_MAX, .sample_type = SPE_SAMPLE_FIELDS}};
    ARRAY_EACH(other, &events->list)
        if (other->name ? starts_with(other->name, "arm_spe") : other->attr.type >= PERF_TYPE_MAX)
            event.attr.sample_period = other->attr.sample_period;
    event.layout = perf_layout_of(&event.attr);
    recorded_event_rename(&event, "memory");
    trace->is_there = true;
    trace->event = (uint32_t)events->list.count;
    ARRAY_PUSH(&events->list, event);
}

static void read_conversion(struct spe_trace *trace, struct cursor body) {
    trace->conversion.shift = cursor_u64(&body) & 63;
    trace->conversion.factor = cursor_u64(&body);
    trace->conversion.zero = cursor_u64(&body);
    uint64_t cycles = cursor_u64(&body), mask = cursor_u64(&body);
    bool is_short = cursor_u16(&body) >> 8; // the timer has fewer than 64 bits
    trace->conversion.cycles = is_short ? cycles : 0;
    trace->conversion.mask = is_short ? mask : UINT64_MAX;
}

static void begin_piece(struct spe_trace *trace, struct cursor body, uint64_t offset) {
    trace->bad_bytes += trace->decoder.bad_bytes;
    cursor_u64(&body); // its size
    trace->decoder =
        (struct spe_decoder){trace->features->processor, .position = cursor_u64(&body)};
    cursor_take(&body, sizeof(uint64_t) + sizeof(uint32_t));
    trace->first_tid = cursor_u32(&body);
    trace->cpu = cursor_u32(&body);
    trace->offset = offset;
}

struct error *spe_trace_take_record(struct spe_trace *trace, const struct raw_record *record) {
    struct cursor body = raw_record_body(record);
    if (record->type == TOOL_RECORD_TIME_CONVERSION) {
        read_conversion(trace, body);
    } else if (record->type == TOOL_RECORD_AUXTRACE) {
        begin_piece(trace, body, record->offset);
    } else if (cursor_u32(&body) == TRACE_ARM_SPE && !trace->is_there) {
        if (!trace->features->events->list.count)
            return perf_damaged(record->offset, "a trace comes before any event is described");
        begin(trace);
    }
    return NULL;
}

// Without a stamp or a way to read it, an operation happens with the newest record so far.
static uint64_t time_of(const struct spe_trace *trace, uint64_t ticks) {
    if (!ticks || !trace->conversion.factor)
        return trace->order->newest;
    ticks =
        trace->conversion.cycles + ((ticks - trace->conversion.cycles) & trace->conversion.mask);
    return trace->conversion.zero +
           (uint64_t)((__uint128_t)ticks * trace->conversion.factor >> trace->conversion.shift);
}

struct error *spe_trace_take_bytes(struct spe_trace *trace, struct cursor *bytes) {
    for (struct spe_sample sample; spe_next(&trace->decoder, bytes, &sample);) {
        sample.time = time_of(trace, sample.time);
        sample.cpu = trace->cpu;
        if (trace->cpu == NO_ID) // the piece is one thread's
            sample.tid = trace->first_tid;
        struct raw_record record = {(const uint8_t *)&sample, trace->offset, PERF_RECORD_SAMPLE,
                                    sizeof sample};
        TRY(perf_order_add(trace->order, &record, sample.time, trace->event));
    }
    return NULL;
}

void spe_trace_follow(struct spe_trace *trace, uint32_t event, struct perf_record *record) {
    if (perf_record_begins_stint(record))
        map_insert(&trace->tids, record->cpu, 0, NULL)->number = record->tid;
    if (record->type != PERF_RECORD_SAMPLE || event != trace->event)
        return;
    const struct map_entry *running = map_find(&trace->tids, record->cpu, 0);
    if (record->tid == NO_ID)
        record->tid = running ? (uint32_t)running->number : trace->first_tid;
    const struct thread *thread = program_find_thread(trace->features->program, record->tid);
    record->pid = thread ? thread_pid(thread) : record->tid;
    if (record->cpu == NO_ID)
        record->fields &= ~(uint64_t)PERF_SAMPLE_CPU;
}
