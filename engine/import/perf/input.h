// The bytes of a perf.data: a buffered stream over a file or a pipe, with offsets for messages.
#pragma once

#include "base/cursor.h"
#include "base/text.h"
#include "import/import.h"

enum {
    PERF_INPUT_BUFFER_SIZE = 1 << 18
};

struct perf_input {
    const struct import_source *source;
    int descriptor, spool;
    bool is_file;
    uint64_t base, size; // of a file: where the perf.data starts in it, and its length from there
    uint64_t date;       // of a file: when it was last written, in seconds since 1970
    uint64_t offset;     // of the next byte
    uint64_t next_progress;
    uint8_t *buffer;
    size_t first, end, head_used;
};

void perf_input_init(struct perf_input *input, const struct import_source *source);
void perf_input_deinit(struct perf_input *input);

// Gives the bytes from the offset on: at least `wanted`, unless the input ends first. They stay
// valid until the next call that reads.
MUST_CHECK struct error *perf_input_peek(struct perf_input *input, size_t wanted,
                                         struct cursor *bytes);
// Stops at the end of the input.
MUST_CHECK struct error *perf_input_skip(struct perf_input *input, uint64_t size);

// Copies a pipe, of which nothing has been skipped, to a temporary file. The calls below need this.
MUST_CHECK struct error *perf_input_make_file(struct perf_input *input);
void perf_input_seek(struct perf_input *input, uint64_t offset);
bool perf_input_holds(const struct perf_input *input, uint64_t offset, uint64_t size);
// Replaces the text with a part that the file holds.
MUST_CHECK struct error *perf_input_read_at(const struct perf_input *input, uint64_t offset,
                                            uint64_t size, struct text *bytes);

NEW_ERROR struct error *perf_damaged(uint64_t offset, const char *format, ...) PRINTF_LIKE(2, 3);
