// What diagnose is asked, and what it answers.
#pragma once

#include "diagnose/finding.h"

struct diagnose_request {
    const char *filter;         // NULL or "" keeps every event
    const char *const *balance; // objects or expressions whose rows should cost alike
    size_t balance_count;
};

// A part of the run in which a finding could hide. Its text is printable.
struct unjudged {
    char *what, *why, *remedy;
    double time, share; // as a finding's
};

struct diagnosis {
    char *filter;          // "" for none
    finding_list findings; // costliest first
    const char *basis;     // what each share is a share of
    uint64_t samples, with_address;
    bool has_enough_samples;         // when false, a lack of findings says nothing
    ARRAY(struct unjudged) unjudged; // largest first
    string_list notes;               // printable
};

void diagnosis_deinit(struct diagnosis *diagnosis);
#define AUTO_DIAGNOSIS CLEANUP(diagnosis_deinit)
