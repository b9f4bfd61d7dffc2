// Does the expert's drill, and says what is wrong. Findings rest on tokens alone, so no rc file
// changes them; only the objects that the user asks to balance are looked up by name.
#pragma once

#include "diagnose/finding.h"
#include "query/analysis.h"

struct diagnose_request {
    const char *filter;         // NULL or "" keeps every event
    const char *const *balance; // objects or expressions whose rows should cost alike
    size_t balance_count;
};

struct diagnosis {
    char *filter;          // "" for none
    finding_list findings; // costliest first
    const char *basis;     // what each share is a share of
    uint64_t samples, with_address;
    bool has_enough_samples; // when false, a lack of findings says nothing
    string_list notes;       // printable: what could not be judged, and what would mend that
};

// `diagnosis` must be zeroed, and deinitialised after a failure too.
MUST_CHECK struct error *diagnose(struct analysis *analysis, const struct diagnose_request *request,
                                  struct diagnosis *diagnosis);
void diagnosis_deinit(struct diagnosis *diagnosis);
#define AUTO_DIAGNOSIS CLEANUP(diagnosis_deinit)
