// Replays the kernel's records, in order of time, down the path that a recording's take.
#pragma once

#include "import/perf/spe_trace.h"
#include "locate/locator.h"
#include "locate/naming/namer.h"

struct replay_totals { // beside the namer's
    uint64_t memory_samples, derived_samples, switch_samples;
    bool memory_is_in_cycles, memory_is_faults;
    uint64_t lost_from_rings, lost_by_hardware, lost_by_final_count;
    uint64_t late; // changes to a process that came after a newer sample
};

struct perf_replay {
    struct perf_features *features;
    struct spe_trace *trace;
    struct locator locator;
    struct namer namer;
    uint64_t start, now; // the raw clock at TSTAMP 0; the newest TSTAMP
    uint64_t newest_sample, forgotten_at;
    struct map last_readings; // by event id and thread
    struct operation {
        uint64_t time, ip, id;
        uint32_t cpu;
    } last_made_by_perf;
    number_list chain;
    ARRAY(struct counter_reading) readings;
    struct replay_totals totals;
};

// It must stay where it is.
void perf_replay_init(struct perf_replay *replay, struct perf_features *features,
                      struct spe_trace *trace, struct writer *writer);
void perf_replay_deinit(struct perf_replay *replay);

// Whether a record of the kernel's is of any use.
bool perf_replay_wants(uint32_t type);
// An ordered_handler, whose context is the replay.
MUST_CHECK struct error *perf_replay_record(void *context, const struct raw_record *raw,
                                            uint32_t event);
// Ends the intervals of threads that are still off the CPU.
MUST_CHECK struct error *perf_replay_finish(struct perf_replay *replay);
