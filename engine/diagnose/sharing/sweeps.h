// False sharing that moves: threads sweep one array, in interleaved elements. No line has many
// samples, so they are folded onto one line by their offsets, and judged as that line's.
#pragma once

#include "diagnose/sharing/conflicts.h"

struct sweep {
    struct line folded; // it owns its samples
    struct conflicts conflicts;
    uint64_t period;     // bytes after which each thread's offsets recur
    uint64_t start, end; // as the lines' `address_key`
    uint64_t data;       // see data_keys.h
    char *clause;
};

typedef ARRAY(struct sweep) sweep_list;

MUST_CHECK struct error *find_sweeps(const struct survey *survey, const struct lines *lines,
                                     sweep_list *sweeps);
bool sweeps_hold(const sweep_list *sweeps, const struct lines *lines, const struct line *line);
void sweep_list_deinit(sweep_list *sweeps);
