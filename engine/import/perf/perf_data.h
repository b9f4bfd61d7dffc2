// Imports a perf.data, in file or pipe form, into an experiment. It streams: memory follows the
// number of threads, mappings and stacks, not the number of samples.
#pragma once

#include "import/perf/header.h"

// Adds the events, the catalog and the facts. Each warning is also kept in the experiment. The
// caller finishes the writer.
MUST_CHECK struct error *perf_data_import(const struct import_source *source, struct writer *writer,
                                          struct import_summary *summary);
