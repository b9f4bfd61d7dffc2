// Imports a perf.data, in file or pipe form, into an experiment. It streams: memory follows the
// number of threads, mappings and stacks, not the number of samples.
#pragma once

#include "base/array.h"
#include "store/writer.h"

enum {
    PERF_DATA_MAGIC_SIZE = 8
};

// Whether a file's first bytes are those of a perf.data, even of a kind that the import refuses.
bool perf_data_recognize(const void *bytes, size_t size);

struct perf_data_source {
    int descriptor;   // a file, or a pipe; the caller closes it
    const char *name; // for messages
    const void *head; // the bytes that were already read from the descriptor
    size_t head_size;
    // May be NULL. Called after every few megabytes; `total` is 0 for a pipe.
    void (*progress)(void *context, uint64_t done, uint64_t total);
    void *context;
};

struct perf_data_summary {
    uint64_t samples, with_address, lost;
    string_list warnings; // printable; each is also kept in the experiment. The caller frees it.
};

// Adds the events, the catalog and the facts. The caller finishes the writer.
MUST_CHECK struct error *perf_data_import(const struct perf_data_source *source,
                                          struct writer *writer, struct perf_data_summary *summary);
