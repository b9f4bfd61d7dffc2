// Private to diagnose/: kernel locks, in a recording that does not see the kernel's code.
#pragma once

#include "diagnose/survey.h"

// Adds a finding where sleeps or descriptors betray a lock. It runs before the rules, which would
// take those sleeps for waits for the disk.
MUST_CHECK struct error *infer_kernel_locks(struct survey *survey);
