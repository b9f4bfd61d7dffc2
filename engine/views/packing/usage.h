// How the members of a struct were used, from samples and from the loops that they lie in.
#pragma once

#include "base/array.h"
#include "query/analysis.h"

typedef uint64_t thread_set; // a bit for each of the first 64 threads; later ones share them

struct member_use {
    const struct member_row *member; // the catalog's
    uint64_t samples;
    bool is_hot; // it takes a fair part of the samples, or a loop that does touches it
    thread_set users, writers;
};

struct struct_usage {
    const struct catalog *catalog;
    uint64_t type, line_size;
    uint64_t samples;
    bool has_many_instances;          // the cost is spread over many lines
    ARRAY(struct member_use) members; // by offset
};

// The struct that a type is, or is an array of; else 0.
uint64_t struct_in(const struct catalog *catalog, uint64_t type);

// Counts the instances inside other types too. Deinitialise the zeroed result after a failure too.
MUST_CHECK struct error *struct_usage_init(struct struct_usage *usage, struct analysis *analysis,
                                           const char *filter, uint64_t type, uint64_t line_size);
void struct_usage_deinit(struct struct_usage *usage);

static inline uint64_t member_start(const struct member_row *member) {
    return member->bit_offset / 8;
}

static inline uint64_t member_end(const struct member_row *member) {
    return (member->bit_offset + member->bit_size + 7) / 8;
}
