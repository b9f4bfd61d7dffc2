// Copies an experiment as it stands, also while it is being recorded.
#pragma once

#include "store/output_file.h"

// The mode is WRITER_WHOLE. Fails with system_code EEXIST when the path is taken.
MUST_CHECK struct error *snapshot_write(const char *experiment, const struct writer_options *copy);
