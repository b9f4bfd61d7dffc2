// Private to diagnose/: what watchpoints add to the samples of a line.
//
// A store that no sample sees still takes the line away from its other users. It counts when one of
// them was using the line on another CPU at the time, and such stores came often enough to matter.
#pragma once

#include "diagnose/sharing/conflicts.h"

struct watched_line {
    ARRAY(struct line_sample) hits; // in order of time
    struct conflicts conflicts;     // that the hits show
    double writes;                  // the number of those that met another thread, estimated
    struct line_sample chief;       // a hit of the thread that made most of them
    double drifted;                 // ns at the writers' atomic instructions, which wait for them
};

typedef ARRAY(struct watched_line *) watched_list;

// Sets `watched` on the lines whose hits show contention, and adds those that have too few samples
// to be among the lines. The list owns what they point to.
MUST_CHECK struct error *watched_gather(const struct survey *survey, struct lines *lines,
                                        watched_list *all);
void watched_list_deinit(watched_list *all);

// The time that a line costs, as far as its watched writes can explain it.
double watched_time(const struct survey *survey, const struct line *line);
// Adds a sentence about the line's chief writer, and the evidence `writes`.
void describe_watched(const struct survey *survey, const struct line *line, uint64_t space,
                      uint64_t virtual_address, struct finding *finding);
// Says so when costly lines have no finding, and nothing could look for their writers.
void note_unwatched(struct survey *survey, const struct lines *lines);
