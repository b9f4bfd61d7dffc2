#include "import/perf/stream.h"

#include "perf/record.h"

#include <zstd.h>

enum {
    HEADER_SIZE = sizeof(struct perf_event_header),
    INFLATED_SIZE = 4 * (PERF_RECORD_SIZE_LIMIT + 1),
    TRACE_PIECE_SIZE = 64 << 10,
    // Types are handed out in order, from 1 and from 64, and by simpleperf from 32768.
    TYPE_RANGE = 256,
    SIMPLEPERF_TYPES = 32768,
    // Real records differ in their times at least, so no compression gets near this.
    INFLATED_RECORDS_PER_BYTE = 8,
    INFLATED_RECORDS_FREE = 1 << 21,
};

static const char PERF_MESSAGE[] = "[ perf record:";

void perf_stream_deinit(struct perf_stream *stream) {
    ZSTD_freeDStream(stream->inflater);
    free(stream->inflated);
}

static struct error *parse_header(struct cursor bytes, uint64_t offset, struct raw_record *record) {
    *record = (struct raw_record){.bytes = bytes.bytes + bytes.position, .offset = offset};
    record->type = cursor_u32(&bytes);
    cursor_u16(&bytes);
    record->size = cursor_u16(&bytes);
    if (record->size < HEADER_SIZE)
        return perf_damaged(offset, "a record of %u bytes is smaller than its header",
                            record->size);
    if (!record->type || (record->type & ~(uint32_t)SIMPLEPERF_TYPES) >= TYPE_RANGE)
        return perf_damaged(offset, "no record has the type %u", record->type);
    return NULL;
}

static bool is_compressed(const struct raw_record *record) {
    return record->type == TOOL_RECORD_COMPRESSED || record->type == TOOL_RECORD_COMPRESSED2;
}

static uint64_t payload_size(const struct raw_record *record) {
    struct cursor body = raw_record_body(record);
    if (record->type == TOOL_RECORD_AUXTRACE)
        return cursor_u64(&body);
    return record->type == TOOL_RECORD_TRACING_DATA ? cursor_u32(&body) : 0;
}

// Keeps the start of a record whose rest is still to be inflated.
static struct error *handle_inflated(struct perf_stream *stream, uint64_t offset) {
    struct cursor bytes = cursor_over(stream->inflated, stream->inflated_size);
    while (cursor_left(&bytes) >= HEADER_SIZE) {
        struct raw_record record;
        TRY(parse_header(bytes, offset, &record));
        if (record.size > cursor_left(&bytes))
            break;
        if (is_compressed(&record) || payload_size(&record))
            return perf_damaged(offset, "a compressed record holds one of type %u", record.type);
        if (++stream->inflated_records > INFLATED_RECORDS_FREE + INFLATED_RECORDS_PER_BYTE * offset)
            return perf_damaged(offset, "compressed data holds more records than a real one can");
        TRY(stream->handlers.record(stream->handlers.context, &record));
        cursor_take(&bytes, record.size);
    }
    stream->inflated_size = cursor_left(&bytes);
    memmove(stream->inflated, bytes.bytes + bytes.position, stream->inflated_size);
    return NULL;
}

static struct error *inflate_record(struct perf_stream *stream, const struct raw_record *record) {
    struct cursor body = raw_record_body(record);
    if (record->type == TOOL_RECORD_COMPRESSED2)
        body = cursor_split(&body, cursor_u64(&body));
    if (body.overrun)
        return perf_damaged(record->offset, "compressed data is longer than its record");
    if (!stream->inflater) {
        stream->inflated = allocate(INFLATED_SIZE, 1);
        stream->inflater = ZSTD_createDStream();
        if (!stream->inflater)
            out_of_memory();
    }
    ZSTD_inBuffer compressed = {body.bytes, body.size, 0};
    bool filled;
    do {
        ZSTD_outBuffer inflated = {stream->inflated, INFLATED_SIZE, stream->inflated_size};
        size_t result = ZSTD_decompressStream(stream->inflater, &inflated, &compressed);
        if (ZSTD_isError(result))
            return perf_damaged(record->offset, "zstd says: %s", ZSTD_getErrorName(result));
        stream->inflated_size = inflated.pos;
        filled = inflated.pos == inflated.size;
        TRY(handle_inflated(stream, record->offset));
    } while (filled || compressed.pos < compressed.size);
    return NULL;
}

static bool is_perf_message(struct cursor bytes) {
    size_t length = sizeof PERF_MESSAGE - 1;
    return bytes.size >= length && !memcmp(bytes.bytes, PERF_MESSAGE, length);
}

// Leaves the record's `bytes` NULL when there are no more.
static struct error *next_record(struct perf_stream *stream, uint64_t limit,
                                 struct raw_record *record) {
    struct perf_input *input = stream->input;
    struct cursor bytes;
    struct raw_record found = {.size = HEADER_SIZE};
    record->bytes = NULL;
    TRY(perf_input_peek(input, sizeof PERF_MESSAGE, &bytes));
    if (!bytes.size && limit == UINT64_MAX)
        return NULL;
    if (limit == UINT64_MAX && is_perf_message(bytes)) {
        stream->end = STREAM_MESSAGES;
        return NULL;
    }
    if (bytes.size >= HEADER_SIZE)
        TRY(parse_header(bytes, input->offset, &found));
    if (found.size > limit - input->offset)
        return perf_damaged(input->offset, "a record runs past the end of the data");
    TRY(perf_input_peek(input, found.size, &bytes));
    if (bytes.size < found.size) {
        stream->end = STREAM_CUT_OFF;
        return NULL;
    }
    *record = found;
    record->bytes = bytes.bytes;
    return NULL;
}

static struct error *hand_on_trace(struct perf_stream *stream, uint64_t end) {
    struct perf_input *input = stream->input;
    for (struct cursor bytes = {.position = 1}; bytes.position && input->offset < end;) {
        TRY(perf_input_peek(input, min_u64(end - input->offset, TRACE_PIECE_SIZE), &bytes));
        bytes = cursor_over(bytes.bytes, min_u64(bytes.size, end - input->offset));
        TRY(stream->handlers.trace(stream->handlers.context, &bytes));
        TRY(perf_input_skip(input, bytes.position));
    }
    return NULL;
}

static struct error *take_payload(struct perf_stream *stream, const struct raw_record *record,
                                  uint64_t size) {
    struct perf_input *input = stream->input;
    if (size > stream->limit - input->offset)
        return perf_damaged(record->offset, "a trace runs past the end of the data");
    uint64_t end = input->offset + size;
    if (record->type == TOOL_RECORD_AUXTRACE)
        TRY(hand_on_trace(stream, end));
    TRY(perf_input_skip(input, end - input->offset));
    if (input->offset < end)
        stream->end = STREAM_CUT_OFF;
    return NULL;
}

struct error *perf_stream_read(struct perf_stream *stream, uint64_t pause) {
    struct perf_input *input = stream->input;
    while (input->offset < pause) {
        struct raw_record record = {0};
        if (input->offset < stream->limit)
            TRY(next_record(stream, stream->limit, &record));
        if (!record.bytes) {
            stream->has_ended = true;
            stream->end = stream->inflated_size ? STREAM_CUT_OFF : stream->end;
            break;
        }
        uint64_t payload = payload_size(&record);
        TRY(is_compressed(&record) ? inflate_record(stream, &record)
                                   : stream->handlers.record(stream->handlers.context, &record));
        TRY(perf_input_skip(input, record.size));
        if (payload)
            TRY(take_payload(stream, &record, payload));
    }
    return NULL;
}
