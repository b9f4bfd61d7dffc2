// Finds the most that the kernel grants of an event, and says what it did not.
#pragma once

#include "collect/hardware/plan.h"
#include "collect/hardware/pmu_access.h"

struct negotiation {
    const struct hardware_host *host;
    string_list *notes;
    unsigned least_precision; // the precise_ip below which the event is of no use
    bool needs_kernel;        // it happens only in kernel mode, or cannot leave the kernel out
    bool may_be_cpu_wide;
    uint64_t privileged_bits; // of the config, which ask for physical addresses
};

// Changes the last event of the group, whose others were granted before. An error has the
// kernel's errno, and says what that means.
MUST_CHECK struct error *negotiate(const struct negotiation *terms, struct planned_event *group,
                                   size_t count);

// Leaves out a note that is there already.
void add_note(string_list *notes, const char *format, ...) PRINTF_LIKE(2, 3);
