// Plans the perf events to open beside the clock: precise memory sampling (Intel PEBS, AMD IBS),
// events named by the user, and counters. Each attr is tried on this process, and cut down until
// the kernel takes it, before it enters the plan. The recorder opens the plan and owns the rings.
#pragma once

#include "collect/hardware/plan.h"

// On failure too, the plan must be deinitialised.
MUST_CHECK struct error *hardware_plan_init(struct hardware_plan *plan,
                                            const struct hardware_request *request);
void hardware_plan_deinit(struct hardware_plan *plan);

// Adds the plan's counters to the catalog, and their ids to the meanings. Call it before the first
// planned_event_convert.
void hardware_plan_register(struct hardware_plan *plan, struct catalog *catalog);

// As sample_to_event. False for a sample to drop: IBS also tags what neither loads nor stores.
bool planned_event_convert(const struct planned_event *planned, const struct perf_record *record,
                           struct event *event);

// For `mobj doctor`: whether precise memory sampling works here. The caller frees the line that
// says with what, or why not.
bool hardware_describe(const struct hardware_host *host, char **line);
