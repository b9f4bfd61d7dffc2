// The trials that `mobj try` knows. Each is a file in this folder and a row here.
#pragma once

#include "measure/trials/trial.h"

// ROW(id, help), where the file defines `id##_trial`.
// clang-format off
#define TRIAL_KINDS(ROW) \
    ROW(huge_pages, "huge-pages puts the heap, static arrays and anonymous mappings in huge pages.") \
    ROW(pad_heap, "pad-heap[=SITE] gives heap blocks cache lines of their own: all, or those " \
                  "from one function or FILE:LINE.") \
    ROW(arenas, "arenas[=N] lets glibc's malloc have N arenas (32 for each CPU).") \
    ROW(allocator, "allocator=LIBRARY uses another malloc, such as libjemalloc.so.2.") \
    ROW(pin, "pin holds each new thread to one CPU, taking them in turn.")
// clang-format on

// From NAME or NAME=ARGUMENT. Deinitialise the zeroed trial after a failure too.
MUST_CHECK struct error *trial_init(struct trial *trial, const char *given);
