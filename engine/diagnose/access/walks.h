// A walk: the accesses that one function makes to one piece of data, in one pattern.
#pragma once

#include "diagnose/survey.h"

struct walk {
    enum access_pattern pattern;
    uint64_t data; // see data_keys.h
    char *clause;
    uint64_t cost; // `mem`
    double time;

    // The rest is measured on some thousands of its samples. A number is 0 where it is not known.
    size_t samples;              // 0 where they were too few
    uint64_t instruction, field; // the costliest, and the one that it touches most
    uint64_t size;               // of that access
    uint64_t type;               // of most of the data
    uint64_t start, footprint;   // bytes
    uint64_t page_size;
    bool is_even;            // strided, or gathered in equal steps, as through a table of rows
    bool is_even_by_samples; // its code shows no step, but it goes in order from struct to struct
    bool has_stride;
    uint64_t stride;                    // the median
    uint64_t long_stride;               // a quarter are longer, and those are the ones that cost
    uint64_t short_stride, rare_stride; // a quarter are shorter; one in sixteen is longer
    uint64_t turns;                     // of the whole loop
    uint64_t leap;                      // the median distance between a thread's samples
    uint64_t gap;                       // and the median time
    uint64_t grain;    // the costliest instruction's addresses differ by multiples of this
    bool is_sweep;     // each of those says where the next will be
    bool is_resampled; // mostly, so that its addresses have no exact times
    bool only_stores;
    bool has_one_column; // the addresses are few, but for multiples of the stride
};

typedef ARRAY(struct walk) walk_list;

// Those that take a fair part of the run, and whose pattern can be a slow one. Costliest first.
MUST_CHECK struct error *walks_gather(const struct survey *survey, walk_list *walks);
void walk_list_deinit(walk_list *walks);
