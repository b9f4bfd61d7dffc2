// Turns a decoded sample into the columns of an event that the sample itself holds.
#pragma once

#include "perf/processor.h"
#include "perf/record.h"
#include "store/event.h"

// What the samples of one perf event stand for.
struct sample_meaning {
    enum event_kind kind;  // KIND_CLOCK, KIND_MEMORY or KIND_COUNTER
    uint64_t counter;      // id in TABLE_COUNTERS, or 0
    uint64_t fixed_period; // for a sample without its own; 0 leaves PERIOD unknown
    unsigned access;       // enum access bits for when the data source tells none, or 0
    bool has_address;      // ADDR is a data address, and not 0 or a branch target
    // The event samples every kind of instruction (AMD IBS, precise cycles): one that neither loads
    // nor stores is a KIND_COUNTER.
    bool samples_any_instruction;
    // Intel counts only a subset of the loads, which it tags to time them, but counts every store.
    bool counts_tagged_loads, counts_all_stores;
    bool is_outside_mem; // for the owner to set, as is the next
    struct processor processor;
};

// As far as the attr alone tells. `counter` is left 0.
struct sample_meaning sample_meaning_of(const struct perf_event_attr *attr);

// Gives an event that has none of them KIND, CPUID, PERIOD, FLAGS, COUNTER, PC, VADDR, PADDR,
// ORIGIN or REASON, ACCESS, WEIGHT, MEM_SRC, LEVEL, OUTCOME and PAGESIZE where they are known.
// Time, thread, stack and the names of data are the caller's.
void sample_to_event(const struct sample_meaning *meaning, const struct perf_record *record,
                     struct event *event);
