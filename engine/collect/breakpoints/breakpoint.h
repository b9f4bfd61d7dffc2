// A debug register in one thread, which records the registers a set number of times and then turns
// itself off. On an instruction it fires before that runs. On a word that is written, it fires
// after the store on x86-64, and before it on AArch64.
#pragma once

#include "collect/breakpoints/registers.h"
#include "isa/isa.h"
#include "perf/record.h"

#define BREAKPOINT_MAX_HITS 48
#define WATCHED_BYTES 8

// In a virtual machine, where they are highest.
#define BREAKPOINT_SETTING_COST (100 * MICROSECOND)
#define BREAKPOINT_HIT_COST (10 * MICROSECOND)

struct breakpoint_request {
    struct debug_registers *registers;
    const struct isa *isa;
    uint32_t pid, tid;
    uint64_t address;
    bool is_write; // of the WATCHED_BYTES there; its hits have a time, a CPU and a little stack
    unsigned hits;
};

struct breakpoint {
    void *ring; // NULL when it is not set
    int descriptor;
    struct debug_registers *registers;
    uint32_t tid;
    struct perf_layout layout;
    size_t data_size, position;
};

// Fails, with errno, when the thread is gone, has no debug register to spare, or may not be
// watched.
bool breakpoint_set(struct breakpoint *breakpoint, const struct breakpoint_request *request);
// Takes the next hit, if there has been one. It points into the breakpoint.
bool breakpoint_next_hit(struct breakpoint *breakpoint, struct perf_record *hit);
// For how long the thread had run with a watchpoint when it was hit, and has by now; in ns.
uint64_t watched_time_at(const struct perf_record *hit);
uint64_t breakpoint_watched_time(const struct breakpoint *breakpoint);
void breakpoint_clear(struct breakpoint *breakpoint); // accepts one that is not set
