// One access to a cache line: a sample, or a watchpoint's hit.
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct line_sample {
    uint64_t time, thread, address;
    uint64_t own_time;                // by a clock that stops while the thread waits for a CPU
    uint32_t line, cpu, stack, block; // `line` indexes the lines; an id is 0 where it is unknown
    uint32_t order;                   // settles ties of time, favouring no thread
    uint32_t step;                    // its loop's stride, or 0
    uint32_t goroutine;               // or 0
    uint32_t writes;                  // that a watchpoint's hit stands for; 0 for a sample
    uint8_t offset, size;
    bool is_store, is_atomic, is_hitm, is_resampled;
    bool ran_alone; // no other recorded thread was on a CPU
};

#define NO_CPU UINT32_MAX

// An access of unknown size counts as its first byte.
static inline uint8_t size_within_line(uint64_t offset, uint64_t size, uint64_t line_size) {
    return (uint8_t)min_u64(max_u64(size, 1), line_size - offset);
}
