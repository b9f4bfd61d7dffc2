// Private to diagnose/: contended lines, on their way from the verdict to its finding.
#pragma once

#include "diagnose/sharing/conflicts.h"
#include "diagnose/sharing/line_bytes.h"

struct shared_line {
    const struct finding_kind *kind;
    const struct line *line;
    struct conflicts conflicts;
    uint64_t cost;
    double time;
    uint64_t owner; // lines with one owner, kind and memory make one finding; 0 for none
};

struct group {
    struct shared_line head; // the costliest
    number_list numbers;
    uint64_t cost;
    double time;
};

static inline bool is_mostly_resampled(const struct shared_line *shared) {
    return 2 * shared->conflicts.resampled > shared->line->kept;
}

static inline bool has_plain_stores(const struct survey *survey,
                                    const struct conflicts *conflicts) {
    return survey_has_clock_costs(survey) && 2 * conflicts->atomics < conflicts->stores;
}

// `bytes` are those of the group's costliest line.
void add_sharing_finding(struct survey *survey, const struct lines *lines,
                         const struct group *group, const struct line_bytes *bytes);
