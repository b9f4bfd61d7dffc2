// Turns a perf.data or a CSV file into an experiment, with a progress bar on a terminal.
#pragma once

#include "store/writer.h"

struct import_result {
    uint64_t samples, with_address;
};

bool is_perf_data(const char *path);

// `input` is a path, or - for stdin. Its warnings are said on stderr.
MUST_CHECK struct error *import_file(const char *input, const char *output, bool overwrite,
                                     struct import_result *result);
