// Reads the records that `perf record --threads` keeps beside its header, in data.0, data.1 and so
// on. The files are read in step, by time, since none marks any rounds.
#pragma once

#include "import/perf/stream.h"

struct folder_reader {
    struct stream_handlers handlers;
    const uint64_t *last_time; // of the record that was handled last
    const struct import_source *source;
};

// Sets `is_cut_off` when a file ends inside a record.
MUST_CHECK struct error *perf_folder_read(const struct folder_reader *reader, bool *is_cut_off);
