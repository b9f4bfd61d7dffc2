// Replays the kernel's records, in order of time: follows the processes and writes the events.
#pragma once

#include "import/perf/features.h"

struct replay_totals {
    uint64_t samples, with_address, with_physical_address, memory_samples;
    bool memory_is_in_cycles;
    uint64_t lost_from_rings, lost_by_hardware, lost_by_final_count, throttled;
    uint64_t switches;
    uint64_t late; // changes to a process that came after a newer sample
    bool dropped_intervals;
};

struct perf_replay { // set the first two, and zero the rest
    struct perf_features *features;
    struct writer *writer;
    uint64_t start, now; // the raw clock at TSTAMP 0; the newest TSTAMP
    uint64_t newest_sample, next_forgetting;
    struct map last_readings; // by event id and thread
    struct map off_cpu;       // by tid: when it was switched out, and why
    uint64_t slices;
    number_list chain;
    struct replay_totals totals;
};

void perf_replay_deinit(struct perf_replay *replay);

// Whether a record of the kernel's is of any use.
bool perf_replay_wants(uint32_t type);
// An ordered_handler, whose context is the replay.
MUST_CHECK struct error *perf_replay_record(void *context, const struct raw_record *raw,
                                            uint32_t event);
// Ends the intervals of threads that are still off the CPU.
MUST_CHECK struct error *perf_replay_finish(struct perf_replay *replay);
