// Private to diagnose/: a stall, on its way from the verdict to its finding.
#pragma once

#include "diagnose/stall/pauses.h"

enum waited_for {
    FOR_LOCK,
    FOR_SIGNAL, // a condition, a semaphore or a bare futex: maybe for work
    FOR_IO,
};

struct stall {
    const struct interval *waits; // on one thing
    size_t wait_count;
    uint64_t waited;
    enum wait_kind wait_kind; // WAIT_KIND_COUNT for I/O
    enum waited_for waited_for;
    pause_list pauses;
};

// Writes the summary, the advice and the evidence of when and why.
MUST_CHECK struct error *describe_stall(const struct survey *survey, struct finding *finding,
                                        const struct stall *stall);
