#include "perf/record.h"

#include "base/array.h"

#include <sys/mman.h>
#include <sys/sysmacros.h>

// Newer than the oldest kernel headers that this builds with.
enum {
    FORMAT_LOST = 1 << 4,
    BRANCH_COUNTERS = 1 << 19,
};

enum {
    WORD = sizeof(uint64_t),
    BRANCH_ENTRY_SIZE = 3 * WORD,
    BUILD_ID_ROOM = 20,
    TRAILER_FIELDS = PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ID | PERF_SAMPLE_STREAM_ID |
                     PERF_SAMPLE_CPU | PERF_SAMPLE_IDENTIFIER,
};

struct perf_layout perf_layout_of(const struct perf_event_attr *attr) {
    return (struct perf_layout){.sample_type = attr->sample_type,
                                .read_format = attr->read_format,
                                .branch_sample_type = attr->branch_sample_type,
                                .user_register_mask = attr->sample_regs_user,
                                .interrupt_register_mask = attr->sample_regs_intr,
                                .has_trailer = attr->sample_id_all};
}

static size_t count_bits(uint64_t bits) {
    size_t count = 0;
    for (; bits; bits &= bits - 1)
        count++;
    return count;
}

bool perf_register(const struct perf_registers *registers, unsigned number, uint64_t *value) {
    if (number >= 64 || !(registers->mask >> number & 1))
        return false;
    uint64_t lower = registers->mask & ((UINT64_C(1) << number) - 1);
    *value = perf_word(registers->values, count_bits(lower));
    return true;
}

struct perf_reading perf_reading_at(const struct perf_readings *readings, size_t index) {
    size_t first = index * readings->stride;
    return (struct perf_reading){
        .value = perf_word(readings->words, first),
        .id = readings->id_offset ? perf_word(readings->words, first + readings->id_offset) : 0};
}

static inline uint64_t take_word_if(struct cursor *cursor, uint64_t present) {
    return present ? cursor_u64(cursor) : 0;
}

static struct perf_words take_words(struct cursor *cursor, uint64_t count) {
    const uint8_t *bytes = cursor_take_items(cursor, count, WORD);
    return (struct perf_words){bytes, bytes ? count : 0};
}

static struct perf_readings take_readings(struct cursor *cursor, uint64_t format) {
    size_t times =
        count_bits(format & (PERF_FORMAT_TOTAL_TIME_ENABLED | PERF_FORMAT_TOTAL_TIME_RUNNING));
    struct perf_readings readings = {.stride =
                                         1 + count_bits(format & (PERF_FORMAT_ID | FORMAT_LOST))};
    uint64_t count = 1;
    if (format & PERF_FORMAT_GROUP) {
        count = min_u64(cursor_u64(cursor), PERF_RECORD_SIZE_LIMIT);
        cursor_take(cursor, times * WORD);
        times = 0;
    }
    readings.stride += times;
    readings.id_offset = format & PERF_FORMAT_ID ? 1 + times : 0;
    readings.words = take_words(cursor, count * readings.stride);
    readings.count = readings.words.count / readings.stride;
    return readings;
}

static void skip_branches(struct cursor *cursor, uint64_t branch_sample_type) {
    uint64_t count = cursor_u64(cursor);
    take_word_if(cursor, branch_sample_type & PERF_SAMPLE_BRANCH_HW_INDEX);
    cursor_take_items(cursor, count, BRANCH_ENTRY_SIZE);
    if (branch_sample_type & BRANCH_COUNTERS)
        cursor_take_items(cursor, count, WORD);
}

static struct perf_registers take_registers(struct cursor *cursor, uint64_t mask) {
    struct perf_registers registers = {.abi = cursor_u64(cursor)};
    if (registers.abi != PERF_SAMPLE_REGS_ABI_NONE) {
        registers.values = take_words(cursor, count_bits(mask));
        registers.mask = registers.values.count ? mask : 0;
    }
    return registers;
}

static void take_user_stack(struct cursor *cursor, struct perf_sample *sample) {
    uint64_t size = cursor_u64(cursor);
    if (!size)
        return;
    sample->user_stack = cursor_take(cursor, size);
    sample->user_stack_size = min_u64(cursor_u64(cursor), size);
}

static void take_variable_fields(struct cursor *cursor, const struct perf_layout *layout,
                                 struct perf_sample *sample) {
    uint64_t type = layout->sample_type;
    if (type & PERF_SAMPLE_READ)
        sample->readings = take_readings(cursor, layout->read_format);
    if (type & PERF_SAMPLE_CALLCHAIN)
        sample->call_chain = take_words(cursor, cursor_u64(cursor));
    if (type & PERF_SAMPLE_RAW) {
        sample->raw_size = cursor_u32(cursor);
        sample->raw = cursor_take(cursor, sample->raw_size);
    }
    if (type & PERF_SAMPLE_BRANCH_STACK)
        skip_branches(cursor, layout->branch_sample_type);
    if (type & PERF_SAMPLE_REGS_USER)
        sample->user_registers = take_registers(cursor, layout->user_register_mask);
    if (type & PERF_SAMPLE_STACK_USER)
        take_user_stack(cursor, sample);
}

static inline void take_thread_and_time(struct cursor *cursor, struct perf_record *record) {
    if (record->fields & PERF_SAMPLE_TID) {
        record->pid = cursor_u32(cursor);
        record->tid = cursor_u32(cursor);
    }
    record->time = take_word_if(cursor, record->fields & PERF_SAMPLE_TIME);
}

static inline void take_id_and_cpu(struct cursor *cursor, struct perf_record *record) {
    if (record->fields & PERF_SAMPLE_ID)
        record->id = cursor_u64(cursor);
    take_word_if(cursor, record->fields & PERF_SAMPLE_STREAM_ID);
    record->cpu = (uint32_t)take_word_if(cursor, record->fields & PERF_SAMPLE_CPU);
}

static void take_sample(struct cursor *cursor, const struct perf_layout *layout,
                        struct perf_record *record) {
    struct perf_sample *sample = &record->sample;
    uint64_t type = record->fields = layout->sample_type;
    record->id = take_word_if(cursor, type & PERF_SAMPLE_IDENTIFIER);
    sample->ip = take_word_if(cursor, type & PERF_SAMPLE_IP);
    take_thread_and_time(cursor, record);
    sample->address = take_word_if(cursor, type & PERF_SAMPLE_ADDR);
    take_id_and_cpu(cursor, record);
    sample->period = take_word_if(cursor, type & PERF_SAMPLE_PERIOD);
    take_variable_fields(cursor, layout, sample);
    sample->weight = take_word_if(cursor, type & PERF_SAMPLE_WEIGHT_TYPE);
    if (type & PERF_SAMPLE_WEIGHT_STRUCT)
        sample->weight &= UINT32_MAX;
    sample->data_source = take_word_if(cursor, type & PERF_SAMPLE_DATA_SRC);
    take_word_if(cursor, type & PERF_SAMPLE_TRANSACTION);
    if (type & PERF_SAMPLE_REGS_INTR)
        take_registers(cursor, layout->interrupt_register_mask);
    sample->physical_address = take_word_if(cursor, type & PERF_SAMPLE_PHYS_ADDR);
    take_word_if(cursor, type & PERF_SAMPLE_CGROUP);
    sample->data_page_size = take_word_if(cursor, type & PERF_SAMPLE_DATA_PAGE_SIZE);
    take_word_if(cursor, type & PERF_SAMPLE_CODE_PAGE_SIZE);
    if (type & PERF_SAMPLE_AUX)
        cursor_take(cursor, cursor_u64(cursor));
}

// Reads the sample_id fields at the record's end, and takes them off the cursor.
static void take_trailer(struct cursor *cursor, const struct perf_layout *layout,
                         struct perf_record *record) {
    uint64_t fields = layout->has_trailer ? layout->sample_type & TRAILER_FIELDS : 0;
    size_t size = count_bits(fields) * WORD;
    if (size > cursor_left(cursor)) {
        cursor->overrun = true;
        return;
    }
    cursor->size -= size;
    struct cursor trailer = cursor_over(cursor->bytes + cursor->size, size);
    record->fields = fields;
    take_thread_and_time(&trailer, record);
    take_id_and_cpu(&trailer, record);
    if (fields & PERF_SAMPLE_IDENTIFIER)
        record->id = cursor_u64(&trailer);
}

static void take_backing(struct cursor *cursor, uint16_t misc, struct perf_mmap *mapping) {
    if (misc & PERF_RECORD_MISC_MMAP_BUILD_ID) {
        mapping->build_id_size = min_u64(cursor_u32(cursor) & 0xff, BUILD_ID_ROOM);
        mapping->build_id = cursor_take(cursor, BUILD_ID_ROOM);
    } else {
        uint32_t major_number = cursor_u32(cursor), minor_number = cursor_u32(cursor);
        mapping->device = makedev(major_number, minor_number);
        mapping->inode = cursor_u64(cursor);
        mapping->generation = cursor_u64(cursor);
    }
    mapping->protection = cursor_u32(cursor);
    mapping->flags = cursor_u32(cursor);
}

static void take_mmap(struct cursor *cursor, struct perf_record *record) {
    struct perf_mmap *mapping = &record->mmap;
    mapping->pid = cursor_u32(cursor);
    mapping->tid = cursor_u32(cursor);
    mapping->start = cursor_u64(cursor);
    mapping->length = cursor_u64(cursor);
    mapping->offset = cursor_u64(cursor);
    if (record->type == PERF_RECORD_MMAP2)
        take_backing(cursor, record->misc, mapping);
    if (!mapping->flags) { // also an early MMAP2, which left both words 0
        bool is_data = record->misc & PERF_RECORD_MISC_MMAP_DATA;
        mapping->protection = PROT_READ | (is_data ? PROT_WRITE : PROT_EXEC);
        mapping->flags = MAP_PRIVATE;
    }
    mapping->path = cursor_string(cursor);
}

static void take_comm(struct cursor *cursor, struct perf_record *record) {
    record->comm.pid = cursor_u32(cursor);
    record->comm.tid = cursor_u32(cursor);
    record->comm.name = cursor_string(cursor);
    record->comm.is_exec = record->misc & PERF_RECORD_MISC_COMM_EXEC;
}

static void take_own_time(struct cursor *cursor, struct perf_record *record) {
    uint64_t time = cursor_u64(cursor);
    if (!(record->fields & PERF_SAMPLE_TIME))
        record->time = time;
    record->fields |= PERF_SAMPLE_TIME;
}

static void take_task(struct cursor *cursor, struct perf_record *record) {
    record->task.pid = cursor_u32(cursor);
    record->task.parent_pid = cursor_u32(cursor);
    record->task.tid = cursor_u32(cursor);
    record->task.parent_tid = cursor_u32(cursor);
    take_own_time(cursor, record);
}

static void take_side_record(struct cursor *cursor, struct perf_record *record) {
    switch (record->type) {
    case PERF_RECORD_MMAP:
    case PERF_RECORD_MMAP2:
        take_mmap(cursor, record);
        break;
    case PERF_RECORD_COMM:
        take_comm(cursor, record);
        break;
    case PERF_RECORD_FORK:
    case PERF_RECORD_EXIT:
        take_task(cursor, record);
        break;
    case PERF_RECORD_SWITCH:
    case PERF_RECORD_SWITCH_CPU_WIDE:
        record->context_switch.is_out = record->misc & PERF_RECORD_MISC_SWITCH_OUT;
        record->context_switch.is_preemption = record->misc & PERF_RECORD_MISC_SWITCH_OUT_PREEMPT;
        break;
    case PERF_RECORD_LOST:
        record->id = cursor_u64(cursor);
        record->lost = cursor_u64(cursor);
        break;
    case PERF_RECORD_LOST_SAMPLES:
        record->lost = cursor_u64(cursor);
        break;
    case PERF_RECORD_THROTTLE:
    case PERF_RECORD_UNTHROTTLE:
        take_own_time(cursor, record);
        record->id = cursor_u64(cursor);
        break;
    default:
        break;
    }
}

bool perf_record_decode(const struct perf_layout *layout, const void *bytes, size_t size,
                        struct perf_record *record) {
    struct cursor cursor = cursor_over(bytes, size);
    memset(record, 0, sizeof *record);
    record->type = cursor_u32(&cursor);
    record->misc = cursor_u16(&cursor);
    cursor_u16(&cursor);
    if (cursor.overrun)
        return false;
    if (record->type == PERF_RECORD_SAMPLE) {
        take_sample(&cursor, layout, record);
    } else {
        take_trailer(&cursor, layout, record);
        take_side_record(&cursor, record);
    }
    return !cursor.overrun;
}

// Reads a word that follows the fields `before` in a sample, and precedes `after` in a trailer.
static bool peek_word(const struct perf_layout *layout, const void *bytes, size_t size,
                      uint64_t before, uint64_t after, uint64_t *word) {
    struct cursor cursor = cursor_over(bytes, size);
    uint32_t type = (uint32_t)cursor_u64(&cursor);
    if (type == PERF_RECORD_SAMPLE)
        cursor_take(&cursor, count_bits(layout->sample_type & before) * WORD);
    else if (layout->has_trailer)
        cursor_take(&cursor,
                    cursor_left(&cursor) - (count_bits(layout->sample_type & after) + 1) * WORD);
    else
        return false;
    *word = cursor_u64(&cursor);
    return !cursor.overrun;
}

bool perf_record_peek_id(const struct perf_layout *layout, const void *bytes, size_t size,
                         uint64_t *id) {
    if (layout->sample_type & PERF_SAMPLE_IDENTIFIER)
        return peek_word(layout, bytes, size, 0, 0, id);
    return layout->sample_type & PERF_SAMPLE_ID &&
           peek_word(layout, bytes, size,
                     PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME | PERF_SAMPLE_ADDR,
                     PERF_SAMPLE_STREAM_ID | PERF_SAMPLE_CPU, id);
}

bool perf_record_peek_time(const struct perf_layout *layout, const void *bytes, size_t size,
                           uint64_t *time) {
    return layout->sample_type & PERF_SAMPLE_TIME &&
           peek_word(layout, bytes, size, PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID,
                     TRAILER_FIELDS & ~(PERF_SAMPLE_TID | PERF_SAMPLE_TIME), time);
}
