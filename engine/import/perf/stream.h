// Cuts the data of a perf.data into records: inflates the compressed ones, and hands on or steps
// over the payloads that follow AUX and tracing records.
#pragma once

#include "import/perf/input.h"

// The records that perf itself adds to the kernel's.
enum perf_tool_record {
    TOOL_RECORD_ATTR = 64,
    TOOL_RECORD_EVENT_TYPE = 65,
    TOOL_RECORD_TRACING_DATA = 66,
    TOOL_RECORD_BUILD_ID = 67,
    TOOL_RECORD_FINISHED_ROUND = 68,
    TOOL_RECORD_AUXTRACE_INFO = 70,
    TOOL_RECORD_AUXTRACE = 71,
    TOOL_RECORD_EVENT_UPDATE = 78,
    TOOL_RECORD_TIME_CONVERSION = 79,
    TOOL_RECORD_FEATURE = 80,
    TOOL_RECORD_COMPRESSED = 81,
    TOOL_RECORD_COMPRESSED2 = 83,
};

struct raw_record {
    const uint8_t *bytes; // from the header on
    uint64_t offset;      // in the input; that of the compressed record, for one inside it
    uint32_t type;
    uint16_t size;
};

typedef struct error *raw_record_handler(void *context, const struct raw_record *record);

enum perf_stream_end {
    STREAM_WHOLE,
    STREAM_CUT_OFF,
    STREAM_MESSAGES, // perf's own messages follow, as after `perf record -o - >file 2>&1`
};

struct stream_handlers {
    raw_record_handler *record;
    // For the bytes that follow a TOOL_RECORD_AUXTRACE. What it leaves comes again with more.
    struct error *(*trace)(void *context, struct cursor *bytes);
    void *context;
};

struct perf_stream { // set the first three, and zero the rest
    struct perf_input *input;
    uint64_t limit; // the offset at which the records end, or UINT64_MAX for the input's end
    struct stream_handlers handlers;
    bool has_ended;
    enum perf_stream_end end;

    void *inflater; // all compressed records are one zstd stream
    uint8_t *inflated;
    size_t inflated_size;
    uint64_t inflated_records;
};

void perf_stream_deinit(struct perf_stream *stream);
// Reads on until the input's offset has passed `pause`, or the stream has ended. The offset is then
// that of the first byte that was not used.
MUST_CHECK struct error *perf_stream_read(struct perf_stream *stream, uint64_t pause);

static inline struct cursor raw_record_body(const struct raw_record *record) {
    return cursor_over(record->bytes + sizeof(uint64_t), record->size - sizeof(uint64_t));
}
