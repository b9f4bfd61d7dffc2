// Turns what the user calls an event into its encoding: a generic name, mem:ADDRESS, rHEX,
// pmu/terms/, a name in sysfs, or a name of libpfm4's.
#pragma once

#include "collect/hardware/plan.h"

// Splits "a,cpu/b,c/,d" at the commas between events.
MUST_CHECK struct error *event_spec_split(const char *list, string_list *specs);

// Appends the event, once for each kind of core that has it. Sets only `name`, `metric`, `cpus`
// and, in the attr, the encoding and a period that the user gave. A spec is [METRIC=]EVENT, and may
// end in :period=N.
MUST_CHECK struct error *event_spec_resolve(const char *sysfs, const char *spec,
                                            planned_events *events);

// Encodes a name for the CPU model that libpfm4 detects, or that LIBPFM_FORCE_PMU names.
MUST_CHECK struct error *libpfm_encode(const char *name, struct perf_event_attr *attr);
