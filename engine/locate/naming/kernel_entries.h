// Why a thread is in the kernel: the system call or the page fault, and the lock that it waits for.
#pragma once

#include "base/map.h"
#include "locate/entries.h"

struct kernel_entries {    // zeroed but for `isa`
    const struct isa *isa; // NULL for an architecture without a decoder
    struct isa_decoder *decoder;
    struct map stacks; // what each stack's names tell
    struct map places; // by the stack of a call: how its results have been
};

void kernel_entries_deinit(struct kernel_entries *entries);

// Both take an event that has its STACK, and set SYSCALL and KERNEL_LOCK.

// Also sets FLAG_SPIN, with VADDR where it can. Returns whether this is a user-mode sample at the
// return from a call.
bool explain_sample(struct kernel_entries *entries, struct catalog *catalog, struct thread *thread,
                    struct sighting *sighting);
// For a thread that is off the CPU, or at a tracepoint. `number` is the call's, or NO_NUMBER.
void explain_entry(struct kernel_entries *entries, struct catalog *catalog, struct thread *thread,
                   const struct user_state *user, uint64_t number, struct event *event);

// The stack without its kernel frames.
uint64_t user_part_of(const struct catalog *catalog, uint64_t stack);
void event_set_call(struct event *event, struct catalog *catalog, const char *call);
const char *call_of_event(const struct catalog *catalog, const struct event *event); // or ""
