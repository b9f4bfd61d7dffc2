// The columns that any scan for a line's samples or watchpoint hits starts with.
#pragma once

#include "diagnose/sharing/line_sample.h"
#include "query/run/scan.h"

enum {
    MEMORY,
    ADDRESS,
    TIME,
    THREAD,
    CPU,
    STACK,
    BLOCK,
    SIZE,
    IS_ATOMIC,
    LINE_COLUMNS
};

#define LINE_COLUMN_NAMES(lines)                                                                   \
    (lines)->memory_key, (lines)->address_key, "TSTAMP", (lines)->thread_key, "CPUID", "STACK_ID", \
        "BLOCK", "SIZE", "IS_ATOMIC"

// `usual_size` stands in for an unknown one.
static inline struct line_sample line_sample_at(const struct scan_column *columns, size_t row,
                                                uint64_t line_size, uint64_t usual_size) {
    uint64_t offset = columns[ADDRESS].values[row] & (line_size - 1);
    return (struct line_sample){
        .time = columns[TIME].values[row],
        .own_time = columns[TIME].values[row],
        .thread = columns[THREAD].values[row],
        .address = columns[ADDRESS].values[row],
        .cpu = columns[CPU].known[row] ? (uint32_t)columns[CPU].values[row] : NO_CPU,
        .stack = (uint32_t)columns[STACK].values[row],
        .block = (uint32_t)columns[BLOCK].values[row],
        .offset = (uint8_t)offset,
        .size = size_within_line(offset, columns[SIZE].values[row] ?: usual_size, line_size),
        .is_atomic = columns[IS_ATOMIC].values[row],
    };
}
