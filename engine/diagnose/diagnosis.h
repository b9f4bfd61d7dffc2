// What diagnose is asked, and what it answers.
#pragma once

#include "diagnose/finding.h"

struct diagnose_request {
    const char *filter;         // NULL or "" keeps every event
    const char *const *balance; // objects or expressions whose rows should cost alike
    size_t balance_count;
    uint64_t experiment; // the EXPID of the one file to judge, by its own facts; 0 for all together
};

// A part of the run in which a finding could hide. Its text is printable.
struct unjudged {
    char *what, *why, *remedy;
    double time, share; // as a finding's; 0 where the time is not known
};

struct time_part {
    const char *name;   // compute, memory, kernel, spin, lock-wait, blocked, preempted or unsampled
    double time, share; // of `thread_time`
    char *filter;
};

struct hot_spot { // its text is printable, and but for the filter may be NULL
    char *data, *function, *source;
    const char *pattern;
    char *call; // the system call that the line makes, or its page faults
    char *filter;
    double time, share; // as a finding's
};

struct diagnosis {
    char *filter;                      // "" for none
    char *command;                     // that was recorded, for a shell; COMMAND where none was
    double thread_time;                // ns, without waits for work
    ARRAY(struct time_part) breakdown; // empty where no time was recorded
    ARRAY(struct hot_spot) hot;        // costliest first
    finding_list findings;             // costliest first
    const char *basis;                 // what each share is a share of
    uint64_t samples, with_address;
    bool has_enough_samples;         // when false, a lack of findings says nothing
    ARRAY(struct unjudged) unjudged; // largest first
    string_list notes;               // printable
};

void diagnosis_deinit(struct diagnosis *diagnosis);
#define AUTO_DIAGNOSIS CLEANUP(diagnosis_deinit)
