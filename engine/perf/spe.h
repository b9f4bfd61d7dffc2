// Arm's Statistical Profiling Extension writes packets, not sample records. This turns the packets
// of each load and store into a sample record, so that it takes the path of any other. The bytes
// are untrusted.
#pragma once

#include "perf/processor.h"
#include "perf/record.h"

#define SPE_SAMPLE_FIELDS                                                                          \
    (PERF_SAMPLE_IDENTIFIER | PERF_SAMPLE_IP | PERF_SAMPLE_TID | PERF_SAMPLE_TIME |                \
     PERF_SAMPLE_ADDR | PERF_SAMPLE_CPU | PERF_SAMPLE_WEIGHT | PERF_SAMPLE_DATA_SRC |              \
     PERF_SAMPLE_PHYS_ADDR)

struct spe_sample { // a record with those fields
    struct perf_event_header header;
    uint64_t id, ip;
    uint32_t pid, tid; // the tid is the context packet's; else both are UINT32_MAX
    uint64_t time;     // in ticks of the generic timer, or 0
    uint64_t address, cpu, weight, data_source, physical_address;
};

struct spe_decoder { // set the first, and zero the rest
    struct processor processor;
    uint64_t bad_bytes;

    // The operation that is being read, which may go on in the next bytes.
    uint64_t seen; // a bit for each sort of packet
    uint64_t pc, address, physical_address, latency, events, source, context, operation;
    uint64_t position; // in the stream, for packets that align it
    uint64_t padding;  // still to be skipped
};

// Gives the next load or store, without its id and CPU. False when the bytes have run out; the
// cursor then stands at a packet that is cut off, if there is one.
bool spe_next(struct spe_decoder *decoder, struct cursor *bytes, struct spe_sample *sample);
