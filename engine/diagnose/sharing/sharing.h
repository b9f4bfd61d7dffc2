// Private to diagnose/: contended lines, on their way from the verdict to its finding.
#pragma once

#include "diagnose/sharing/conflicts.h"
#include "diagnose/sharing/line_bytes.h"
#include "diagnose/sharing/sweeps.h"

struct shared_line {
    const struct finding_kind *kind;
    const struct line *line;
    struct conflicts conflicts;
    uint64_t cost;
    double time;
    uint64_t owner;  // lines with one owner, kind and memory make one finding; 0 for none
    bool is_watched; // its samples alone show no contention
};

struct group {
    struct shared_line head; // the costliest
    number_list numbers;
    uint64_t guard; // the lock under which its costliest line is used, or 0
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
MUST_CHECK struct error *add_sharing_finding(struct survey *survey, const struct lines *lines,
                                             const struct group *group,
                                             const struct line_bytes *bytes);
void add_sweep_finding(struct survey *survey, const struct sweep *sweep);
void add_sharing_values(const struct survey *survey, struct finding *finding,
                        const struct group *group, const struct line_bytes *bytes,
                        uint64_t line_count);
// Tells of data that moves with its lock, in the lock's finding or else in a note.
void describe_guarded(struct survey *survey, const struct lines *lines, const struct group *group);
// What a line holds, or NULL. The caller frees it.
char *name_of_line(const struct survey *survey, const struct lines *lines, const struct line *line);
