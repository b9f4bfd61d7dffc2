// Imports a perf.data, in file or pipe form, into an experiment. It streams: memory follows the
// number of threads, mappings and stacks, not the number of samples.
#pragma once

#include "import/import.h"

enum {
    PERF_DATA_MAGIC_SIZE = 8
};

// Whether a file's first bytes are those of a perf.data, even of a kind that the import refuses.
bool perf_data_recognize(const void *bytes, size_t size);

// Adds the events, the catalog and the facts. Each warning is also kept in the experiment. The
// caller finishes the writer.
MUST_CHECK struct error *perf_data_import(const struct import_source *source, struct writer *writer,
                                          struct import_summary *summary);
