// Private to diagnose/: the costliest cache lines, each with its samples in order of time.
#pragma once

#include "diagnose/sharing/line_sample.h"
#include "diagnose/survey.h"

typedef __uint128_t byte_mask; // a bit for each byte of a line

struct line {
    uint64_t memory, number;
    uint64_t cost, sample_count; // of all its samples
    uint64_t stride;             // one stretch of time in so many is kept
    struct line_sample *samples;
    size_t kept;
    bool is_by_goroutine;               // so a sample's `thread` is its goroutine
    const struct watched_line *watched; // or NULL; see watched.h
};

struct lines {
    // Expressions. Lines go by physical address where only that can tell what is the same memory.
    const char *memory_key, *address_key, *thread_key;
    bool is_physical;
    unsigned shift;
    ARRAY(struct line) list; // costliest first
    struct map index;        // by memory and number
    ARRAY(struct line_sample) samples;
};

MUST_CHECK struct error *lines_gather(const struct survey *survey, struct lines *lines);
void lines_deinit(struct lines *lines);
// Gives `line` some thousands of its `sample_count` samples, from wherever the clause finds them.
// The caller frees them, after a failure too.
MUST_CHECK struct error *lines_gather_as_one(const struct survey *survey, const struct lines *lines,
                                             const char *clause, struct line *line);
// Sets `own_time` apart from `time`.
MUST_CHECK struct error *discount_preemption(const struct survey *survey,
                                             struct line_sample *samples, size_t count);
// Sets `is_store` on the loads of read-modify-writes, where the recorded code can still be read.
void mark_updates(const struct survey *survey, const struct line *lines, size_t count);
uint64_t usual_stack_on(const struct line *line); // or 0

// A filter that keeps the samples of these line numbers, in any memory. The caller frees it.
char *lines_scan_filter(const struct survey *survey, const struct lines *lines,
                        const number_list *numbers, bool with_watched);
// `>>6 == 0x10` or `>>6 IN (0x10,0x11)`. The caller frees it.
char *lines_test(const struct lines *lines, const number_list *numbers);

static inline byte_mask bytes_from(unsigned offset, unsigned size) {
    return (size >= 128 ? ~(byte_mask)0 : ((byte_mask)1 << size) - 1) << offset;
}
