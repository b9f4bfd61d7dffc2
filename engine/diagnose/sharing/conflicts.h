// Private to diagnose/: whether threads fought over a line, and over which bytes.
//
// A sample is a conflict when it falls between two samples of another thread, on another CPU, that
// are about as close as that thread's samples on the line usually are, and one of the two threads
// writes. That thread was then using the line at the time. A line that is handed on in phases has
// no such samples, whatever the sampling rate.
#pragma once

#include "diagnose/sharing/lines.h"

struct conflict_tally {
    double count; // a resampled address counts for less
    byte_mask bytes;
};

struct conflicts {
    struct conflict_tally apart, together; // over different bytes, and over the same
    size_t writers, stores, atomics, hitms, resampled;
    bool is_contended; // there are enough of them, beside the line's other samples
};

// An access to `lock_bytes` never counts as one to bytes apart.
struct conflicts conflicts_on(const struct catalog *catalog, const struct line *line,
                              byte_mask lock_bytes);
// Blocks that overlap cannot have lived at once: the address was freed and given out again.
bool is_reuse(const struct catalog *catalog, uint32_t one_id, uint32_t other_id);
