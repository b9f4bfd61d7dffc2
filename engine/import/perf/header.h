// The head of a perf.data. A file's lists its events and features; a pipe's has only a signature.
#pragma once

#include "import/perf/features.h"

struct perf_header {
    uint64_t data_end;   // UINT64_MAX for a pipe, and for a file that perf did not finish
    bool is_unfinished;  // perf was killed, or is still running
    bool lacks_features; // the file ends before they do
};

// Leaves the input at the first record.
MUST_CHECK struct error *perf_header_read(struct perf_input *input, struct perf_features *features,
                                          struct perf_header *header);

enum {
    PERF_DATA_MAGIC_SIZE = 8
};

// Whether a file's first bytes are those of a perf.data, even of a kind that the import refuses.
bool perf_data_recognize(const void *bytes, size_t size);
