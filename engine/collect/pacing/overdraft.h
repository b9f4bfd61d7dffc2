// Holds a whole recording to --overhead. The budget's shares rest on usual costs, but what a sample
// really costs the recorder varies tenfold with the program and the machine. This sets the real
// total against what is allowed, and says how thin everything must be, the clock included.
#pragma once

#include <stdint.h>

struct running_totals { // since the start; all but the last in ns
    uint64_t time;
    uint64_t busy;       // CPU time of what is sampled
    uint64_t idle;       // of the machine's CPUs
    uint64_t recorder;   // its own CPU time
    uint64_t in_program; // an estimate of what sampling took from the threads
    uint64_t samples;
};

struct overdraft {
    double fraction; // of the program's CPU time, which the recording may cost
    double balance;  // ns
    uint64_t began;
    struct running_totals reviewed;
    uint64_t one_in;
};

struct overdraft overdraft_of(double fraction, const struct running_totals *totals);
// Sets `one_in`. Call it a few times a second.
void overdraft_review(struct overdraft *overdraft, const struct running_totals *totals);
