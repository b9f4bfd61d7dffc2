// Linux's system calls, by the names that its headers give them.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// These stand where a call's name would.
#define PAGE_FAULT "[page fault]"
#define UNKNOWN_CALL "[unknown call]"

// On the architecture that mobj was built for. NULL for a number that it does not know.
const char *call_of_number(uint64_t number);
// The call that a function of the kernel serves, or PAGE_FAULT, or UNKNOWN_CALL for a function that
// serves all calls. NULL for any other. It may point into `function`.
const char *call_of_kernel_function(const char *function);
// The call that a library's function is named after, as __libc_read and syscall.Read are; or NULL.
const char *call_of_wrapper(const char *function);

// Whether a call's result says that it found nothing to do.
bool call_found_nothing(const char *call, int64_t result);
// Whether it does nothing but let other threads run.
bool call_yields(const char *call);

// Page faults and the calls that map and unmap memory, as a list for is_among.
extern const char paging_calls[];
// Likewise, those that pass a message through a descriptor, and those that wait for one.
extern const char sending_calls[], receiving_calls[];

// What to do about a program that spends its time in the call.
const char *advice_for_call(const char *call);
