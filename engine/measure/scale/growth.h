// Divides the CPU time that a wide run took beyond the narrow ones among its findings.
//
// A clock charges part of a contended line's cost to later instructions, and a lock's to the
// kernel. So a finding is credited with the growth of all the code that its samples lie in. Every
// amount is a share of the wide run's CPU time.
#pragma once

#include "diagnose/diagnosis.h"
#include "measure/scale/profile.h"

struct credit {
    double growth;
    double doubtful;  // the part of that in other functions, or on data that is spread wide
    double own_cost;  // what its instructions cost in the narrow runs
    bool is_librarys; // its data is the C library's or the like
};

struct growth {
    struct credit *credits; // one for each finding
    double losses[LOSS_COUNT];
    // Code that neither uses memory nor has a finding, so that its cost tells how much work was
    // done.
    double narrow_reference, wide_reference;
    const char *reference_name; // the part of it that changed most; the wide profile owns it
    double shrinkage;           // of the findings' own code
};

struct run_pair {
    struct analysis *analysis; // of the wide run
    const struct timing *timing;
    const struct profile *narrow, *wide;
    double narrow_cpu; // for the same work, with its spinning
};

// Adds a finding for data that got slower, where no other one accounts for that.
MUST_CHECK struct error *divide_growth(const struct run_pair *pair, finding_list *findings,
                                       struct growth *growth);
// Restates it for a run that took `factor` times the CPU time of the recorded one for the same
// work. What grew is taken to have grown by the difference.
void growth_restate(struct growth *growth, const finding_list *findings, double factor);
void growth_deinit(struct growth *growth);

extern const struct finding_kind slower_data_kind;
