// The Arm SPE trace of a perf.data: makes sample records of it, and finds each one's thread.
#pragma once

#include "import/perf/features.h"
#include "import/perf/order.h"
#include "perf/spe.h"

struct spe_trace { // set the first two, and zero the rest
    struct perf_features *features;
    struct perf_order *order;
    bool is_there;
    uint32_t event; // that its samples belong to
    struct {
        uint64_t shift, factor, zero, cycles, mask;
    } conversion; // of ticks to perf's time

    struct spe_decoder decoder; // these three for the piece at hand
    uint32_t cpu;
    uint64_t offset;
    uint32_t first_tid; // that perf names for every piece
    struct map tids;    // by CPU: the thread that came on last
    uint64_t bad_bytes;
};

void spe_trace_deinit(struct spe_trace *trace);

// Takes perf's own records that describe a trace, its clock, or the piece that follows.
MUST_CHECK struct error *spe_trace_take_record(struct spe_trace *trace,
                                               const struct raw_record *record);
// Queues the samples in the next bytes of that piece, and leaves a packet that is cut off.
MUST_CHECK struct error *spe_trace_take_bytes(struct spe_trace *trace, struct cursor *bytes);

// For every record, in order of time. Gives a sample of the trace its pid and tid.
void spe_trace_follow(struct spe_trace *trace, uint32_t event, struct perf_record *record);
