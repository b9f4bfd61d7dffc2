// Private to diagnose/: a line byte by byte, counted over all its samples.
#pragma once

#include "diagnose/sharing/lines.h"

struct byte_use { // one thread's accesses of one size at one offset
    uint64_t thread, samples, loads, stores, atomics, hitms, cost;
    uint64_t writes, watched_stack; // from watchpoints: so many writes, and where one was
    uint8_t offset, size;
    bool is_written; // by a sampled or watched store, or by the store that follows a sampled load
};

struct line_bytes {
    const struct line *line;
    ARRAY(struct byte_use) uses;     // by offset, then thread
    uint64_t virtual_address, space; // of the line, as its first address space sees it
    size_t threads, spaces;
    uint64_t samples, hitms;
};

// Fills in each of `tables`, which are zeroed but for their `line`, a different one in each.
MUST_CHECK struct error *line_bytes_count(const struct survey *survey, const struct lines *lines,
                                          struct line_bytes *tables, size_t count);
// Fills in a table from its line's kept samples alone; `virtual_address` is set already.
void line_bytes_of_samples(const struct survey *survey, struct line_bytes *table);
// Adds the exhibits `map` and `bytes`.
void line_bytes_exhibit(const struct survey *survey, const struct line_bytes *bytes,
                        struct finding *finding);
