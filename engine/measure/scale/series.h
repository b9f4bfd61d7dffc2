// The runs of `mobj scale`: one command, recorded on several numbers of CPUs, in rounds.
#pragma once

#include "measure/runner.h"

struct width {
    size_t cpus;
    // One of each for each round. Contention needs threads that run at once, and on the most CPUs
    // even the recorder's few percent hide much of it. So there, `runs` are further runs without
    // it.
    timing_list runs, recorded;
    string_list files;
    // A run that took far too long ends the runs on so few CPUs. It has no place in the lists.
    struct timing ended_run;
    char *ended_file;
};

struct series {                 // a zeroed one is empty
    ARRAY(struct width) widths; // from the fewest CPUs up
    char *folder;
    bool is_folder_new, heap;
    bool sets_own_threads; // the command is told the number of CPUs
};

// With no counts: 1, 2, 4... up to all that mobj may use.
MUST_CHECK struct error *series_choose_widths(struct series *series, const number_list *counts);
// The folder must hold no experiment. With no name, it is the next scale.N.
MUST_CHECK struct error *series_make_folder(struct series *series, const char *name);
size_t series_run_count(const struct series *series, size_t rounds);
// After a failure, the runs that were finished are still there.
MUST_CHECK struct error *series_run(struct series *series, struct runner *runner, size_t rounds);
size_t series_file_count(const struct series *series);
void series_deinit(struct series *series); // removes a folder that it made and left empty
