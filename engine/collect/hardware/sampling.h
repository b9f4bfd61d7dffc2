// Completes an encoded event with how it is to be sampled, has the kernel grant it, and adds it to
// the plan. This is where the ways of PEBS, IBS and software events differ.
#pragma once

#include "collect/hardware/plan.h"
#include "collect/hardware/pmu_access.h"

enum event_role {
    ROLE_OWN_MEMORY,   // the CPU's own load or store sampling: of no use unless it is precise
    ROLE_NAMED_MEMORY, // --event
    ROLE_COUNTER,      // --counters
};

// The request's host must be set. The event's strings are copied.
MUST_CHECK struct error *plan_add_event(struct hardware_plan *plan,
                                        const struct hardware_request *request,
                                        const struct planned_event *encoded, enum event_role role);

// Whether a PMU counts the event, and not the kernel.
bool needs_pmu(const struct perf_event_attr *attr);
// Drops the events from `first` on.
void planned_events_cut(planned_events *events, size_t first);
