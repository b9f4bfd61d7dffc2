#include "perf/sample_event.h"

#include "perf/data_source.h"

#include <linux/hw_breakpoint.h>

static bool is_software(const struct perf_event_attr *attr, uint64_t config) {
    return attr->type == PERF_TYPE_SOFTWARE && attr->config == config;
}

static bool is_page_fault(const struct perf_event_attr *attr) {
    return is_software(attr, PERF_COUNT_SW_PAGE_FAULTS) ||
           is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MIN) ||
           is_software(attr, PERF_COUNT_SW_PAGE_FAULTS_MAJ) ||
           is_software(attr, PERF_COUNT_SW_ALIGNMENT_FAULTS);
}

static bool may_have_address(const struct perf_event_attr *attr) {
    switch (attr->type) {
    case PERF_TYPE_SOFTWARE:
        return is_page_fault(attr);
    case PERF_TYPE_BREAKPOINT:
        return attr->bp_type != HW_BREAKPOINT_X;
    case PERF_TYPE_TRACEPOINT:
        return false;
    default:
        return true;
    }
}

static void recognise_intels_events(const struct perf_event_attr *attr,
                                    struct sample_meaning *meaning) {
    if (!attr->precise_ip || (attr->type != PERF_TYPE_RAW && attr->type < PERF_TYPE_MAX))
        return;
    uint16_t event = (uint16_t)attr->config; // with its unit mask
    meaning->counts_tagged_loads = event == 0x01cd || event == 0x100b || event == 0x05d0;
    meaning->counts_all_stores = event == 0x82d0 || event == 0x02cd || event == 0x06d0;
}

struct sample_meaning sample_meaning_of(const struct perf_event_attr *attr) {
    struct sample_meaning meaning = {
        .kind = KIND_COUNTER,
        .fixed_period = attr->freq ? 0 : attr->sample_period,
        .has_address = attr->sample_type & PERF_SAMPLE_ADDR && may_have_address(attr),
    };
    if (is_software(attr, PERF_COUNT_SW_CPU_CLOCK) || is_software(attr, PERF_COUNT_SW_TASK_CLOCK)) {
        meaning.kind = KIND_CLOCK;
        if (attr->freq && attr->sample_freq) // the kernel makes a clock's frequency a fixed period
            meaning.fixed_period = 1000000000 / attr->sample_freq;
    } else if (meaning.has_address) {
        meaning.kind = KIND_MEMORY;
        meaning.samples_any_instruction =
            attr->type != PERF_TYPE_SOFTWARE && attr->type != PERF_TYPE_BREAKPOINT;
    }
    if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type == HW_BREAKPOINT_W)
        meaning.access = ACCESS_STORE;
    if (attr->type == PERF_TYPE_BREAKPOINT && attr->bp_type == HW_BREAKPOINT_R)
        meaning.access = ACCESS_LOAD;
    recognise_intels_events(attr, &meaning);
    return meaning;
}

static void set_unless_zero(struct event *event, enum column column, uint64_t value) {
    if (value)
        event_set(event, column, value);
}

static void describe_address(const struct sample_meaning *meaning, const struct perf_record *record,
                             struct event *event) {
    const struct perf_sample *sample = &record->sample;
    if (meaning->has_address && sample->address) {
        event_set(event, COLUMN_VADDR, sample->address);
        event_set(event, COLUMN_ORIGIN, ORIGIN_HARDWARE);
        set_unless_zero(event, COLUMN_PAGESIZE, sample->data_page_size);
    } else {
        event_set(event, COLUMN_REASON, REASON_NOT_SUPPLIED);
    }
    if (meaning->has_address || !(record->fields & PERF_SAMPLE_ADDR))
        set_unless_zero(event, COLUMN_PADDR, sample->physical_address);
}

void sample_to_event(const struct sample_meaning *meaning, const struct perf_record *record,
                     struct event *event) {
    const struct perf_sample *sample = &record->sample;
    event_set_id(event, COLUMN_COUNTER, meaning->counter);
    if (record->fields & PERF_SAMPLE_CPU)
        event_set(event, COLUMN_CPUID, record->cpu);
    if (record->fields & PERF_SAMPLE_IP)
        event_set(event, COLUMN_PC, sample->ip);
    if (record->fields & PERF_SAMPLE_PERIOD)
        event_set(event, COLUMN_PERIOD, sample->period);
    else
        set_unless_zero(event, COLUMN_PERIOD, meaning->fixed_period);
    if (perf_record_in_kernel(record))
        event_add_flag(event, FLAG_KERNEL);
    if (meaning->is_outside_mem)
        event_add_flag(event, FLAG_OUTSIDE_MEM);
    describe_address(meaning, record, event);
    if (record->fields & PERF_SAMPLE_DATA_SRC)
        data_source_describe(sample->data_source, meaning->processor, event);
    if (!event_has(event, COLUMN_ACCESS))
        set_unless_zero(event, COLUMN_ACCESS, meaning->access);
    set_unless_zero(event, COLUMN_WEIGHT, sample->weight);

    bool touches_memory = event_has(event, COLUMN_VADDR) || event_has(event, COLUMN_ACCESS);
    bool is_other_instruction = meaning->samples_any_instruction && !touches_memory;
    event_set(event, COLUMN_KIND, is_other_instruction ? KIND_COUNTER : meaning->kind);
}
