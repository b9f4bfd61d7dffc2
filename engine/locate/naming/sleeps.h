// Says why a thread is off the CPU: its stack and, in a futex, the lock and the kind of wait.
// Both take an event with TSTAMP, and set THREAD, SPACE, STACK, PC, VADDR and its names, WAIT_KIND
// and FLAG_WAIT.
#pragma once

#include "locate/naming/naming.h"

// From a sample of the switch, whose kernel frames tell whether it is in a futex call.
void sleep_describe_switch(struct naming *naming, struct thread *thread,
                           const struct stack_sample *stack, struct event *event);
// From a look at a thread that sleeps in the system call `number`, or NO_NUMBER. The call's
// arguments are in their registers, even where those are not marked as known.
void sleep_describe_call(struct naming *naming, struct thread *thread,
                         const struct user_state *user, uint64_t number, struct event *event);

// Sets SYSCALL and KERNEL_LOCK, and STACK and PC to the call into the kernel. True for a futex call
// whose registers are known.
bool name_calling_stack(struct naming *naming, struct thread *thread,
                        const struct stack_sample *stack, struct event *event);
