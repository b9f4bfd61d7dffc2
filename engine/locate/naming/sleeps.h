// Says why a thread is off the CPU: its stack and, in a futex, the lock and the kind of wait.
// Both take an event with TSTAMP, and set THREAD, SPACE, STACK, PC, VADDR and its names, WAIT_KIND
// and FLAG_WAIT.
#pragma once

#include "locate/naming/naming.h"

// From a sample of the switch, whose kernel frames tell whether it is in a futex call.
void sleep_describe_switch(struct naming *naming, struct thread *thread,
                           const struct stack_sample *stack, struct event *event);
// From a look at a thread that sleeps in a known system call. The call's arguments are in their
// registers, even where those are not marked as known.
void sleep_describe_call(struct naming *naming, struct thread *thread,
                         const struct user_state *user, bool in_futex, struct event *event);

// Sets STACK and PC to the call into the kernel. True for a futex call whose registers are known.
bool name_calling_stack(struct naming *naming, struct thread *thread,
                        const struct stack_sample *stack, struct event *event);
