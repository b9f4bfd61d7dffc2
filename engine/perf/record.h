// The one decoder of perf_event records, for live rings and for perf.data. The bytes are untrusted.
// A decoded record points into them and allocates nothing.
#pragma once

#include "base/cursor.h"

#include <linux/perf_event.h>

enum {
    PERF_RECORD_SIZE_LIMIT = 65535
};

// What decides the shape of an event's records.
struct perf_layout {
    uint64_t sample_type, read_format, branch_sample_type;
    uint64_t user_register_mask, interrupt_register_mask;
    bool has_trailer; // sample_id_all
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attr);

// 64-bit words that may not be aligned.
struct perf_words {
    const uint8_t *bytes;
    size_t count;
};

static inline uint64_t perf_word(struct perf_words words, size_t index) {
    uint64_t word;
    memcpy(&word, words.bytes + index * sizeof word, sizeof word);
    return word;
}

struct perf_registers {
    uint64_t abi, mask; // the mask is 0 when the sample has none, as in a kernel thread
    struct perf_words values;
};

// `number` is a PERF_REG_* of the recorded architecture.
bool perf_register(const struct perf_registers *registers, unsigned number, uint64_t *value);

// The counters that PERF_SAMPLE_READ put in a sample.
struct perf_readings {
    struct perf_words words;
    size_t count, stride, id_offset; // in words; the offset is 0 without PERF_FORMAT_ID
};

struct perf_reading {
    uint64_t id, value;
};

struct perf_reading perf_reading_at(const struct perf_readings *readings, size_t index);

struct perf_sample { // a field that the record lacks is 0
    uint64_t ip, address, period, physical_address, data_source, data_page_size;
    uint64_t weight; // the memory latency alone, also for PERF_SAMPLE_WEIGHT_STRUCT
    struct perf_readings readings;
    struct perf_words call_chain; // with its context markers
    const uint8_t *raw;           // a tracepoint's fields: see tracepoint.h
    size_t raw_size;
    struct perf_registers user_registers;
    const uint8_t *user_stack; // from the stack pointer upwards
    size_t user_stack_size;    // the part that the kernel filled
};

struct perf_mmap { // PERF_RECORD_MMAP and PERF_RECORD_MMAP2
    uint32_t pid, tid;
    uint64_t start, length, offset;
    uint64_t device, inode;     // the device as makedev() gives it; 0 where not recorded
    uint64_t generation;        // of the inode
    uint32_t protection, flags; // PROT_* and MAP_*; a plain MMAP tells only code from data
    const uint8_t *build_id;    // comes instead of the device and inode
    size_t build_id_size;
    const char *path;
};

struct perf_comm {
    uint32_t pid, tid;
    const char *name;
    bool is_exec;
};

struct perf_task { // PERF_RECORD_FORK and PERF_RECORD_EXIT
    uint32_t pid, parent_pid, tid, parent_tid;
};

struct perf_switch { // PERF_RECORD_SWITCH and PERF_RECORD_SWITCH_CPU_WIDE, of the record's `tid`
    bool is_out, is_preemption;
};

struct perf_record {
    uint32_t type; // PERF_RECORD_*; one that is not known here has only the common fields
    uint16_t misc;
    // PERF_SAMPLE_* bits: which fields, of these five and of a sample, were recorded.
    uint64_t fields;
    uint32_t pid, tid, cpu;
    uint64_t time, id;
    union {
        struct perf_sample sample;
        struct perf_mmap mmap;
        struct perf_comm comm;
        struct perf_task task;
        struct perf_switch context_switch;
        uint64_t lost; // PERF_RECORD_LOST and PERF_RECORD_LOST_SAMPLES
    };
};

// The next three take a whole record, from its header on, and return false when it is too short.

bool perf_record_decode(const struct perf_layout *layout, const void *bytes, size_t size,
                        struct perf_record *record);
// The id of the event that wrote the record, to choose its layout by. Any layout of the recording
// will do, as the id has the same place in all. Also false when the records hold no id.
bool perf_record_peek_id(const struct perf_layout *layout, const void *bytes, size_t size,
                         uint64_t *id);
// The time alone, to put records in order by. Also false when the record holds none.
bool perf_record_peek_time(const struct perf_layout *layout, const void *bytes, size_t size,
                           uint64_t *time);

static inline bool perf_record_in_kernel(const struct perf_record *record) {
    unsigned mode = record->misc & PERF_RECORD_MISC_CPUMODE_MASK;
    return mode != PERF_RECORD_MISC_USER && mode != PERF_RECORD_MISC_CPUMODE_UNKNOWN &&
           mode != PERF_RECORD_MISC_GUEST_USER;
}

// Whether it says that its thread runs on its CPU from now on.
static inline bool perf_record_begins_stint(const struct perf_record *record) {
    if (record->type == PERF_RECORD_SWITCH || record->type == PERF_RECORD_SWITCH_CPU_WIDE)
        return !record->context_switch.is_out;
    return record->type == PERF_RECORD_ITRACE_START;
}
