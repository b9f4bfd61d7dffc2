// The sources of a recording, but for those that the hardware planner adds.
#pragma once

#include "collect/sources/source.h"

// The first is opened first, so its refusal is the one that the user hears of.
#define SOURCE_TYPES(ROW)                                                                          \
    ROW(changes)                                                                                   \
    ROW(faults)                                                                                    \
    ROW(contentions)                                                                               \
    ROW(clock)                                                                                     \
    ROW(fine_clock)                                                                                \
    ROW(switch_records)                                                                            \
    ROW(wakings)                                                                                   \
    ROW(outer_ids)                                                                                 \
    ROW(switch_samples)

#define DECLARE_SOURCE_TYPE(name) extern const struct source_type name##_source;
SOURCE_TYPES(DECLARE_SOURCE_TYPE)
DECLARE_SOURCE_TYPE(planned)
