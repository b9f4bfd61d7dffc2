// Estimates kernel time for a user who may not sample the kernel. The clock's ticks there are
// dropped, but switch records tell how long each thread ran, so what its samples leave over was
// spent in the kernel. That is shared out among the thread's next page faults, at the cost of a
// fault on this machine, and then to its next sample at the return from a system call: a tick that
// comes during a call's last instructions is taken just after it.
#pragma once

#include "base/map.h"
#include "locate/entries.h"

struct kernel_time {                      // zeroed for a recording that needs no estimate
    uint64_t fault_cost;                  // ns
    uint64_t switch_weight, clock_weight; // of the present window of each; 0 between windows
    struct map threads;                   // by tid
};

// Measures the cost of a fault, in the calling thread.
void kernel_time_init(struct kernel_time *estimate);
void kernel_time_deinit(struct kernel_time *estimate);

// Takes every entry, for the switches and the ends of threads.
void kernel_time_follow(struct kernel_time *estimate, enum entry_kind kind, uint64_t time,
                        const void *payload);

// Both return the ns of kernel time to charge to the sighting.
uint64_t kernel_time_at_sample(struct kernel_time *estimate, const struct sighting *sample,
                               bool is_at_return);
uint64_t kernel_time_at_fault(struct kernel_time *estimate, const struct sighting *fault);
