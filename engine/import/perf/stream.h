// Cuts the data of a perf.data into records: inflates the compressed ones, and steps over the
// payloads that follow AUX and tracing records.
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

// Reads from the input's offset up to `limit`, or to its end when that is UINT64_MAX. Afterwards
// the offset is that of the first byte that was not used.
MUST_CHECK struct error *perf_stream_read(struct perf_input *input, uint64_t limit,
                                          raw_record_handler *handle, void *context,
                                          enum perf_stream_end *end);

static inline struct cursor raw_record_body(const struct raw_record *record) {
    return cursor_over(record->bytes + sizeof(uint64_t), record->size - sizeof(uint64_t));
}
