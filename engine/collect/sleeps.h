// Says why a thread is off the CPU: its stack and, in a futex, the lock and the kind of wait.
// Both take an event with TSTAMP, and set THREAD, SPACE, STACK, PC, VADDR and its names, WAIT_KIND
// and FLAG_WAIT.
#pragma once

#include "collect/collector.h"
#include "collect/observation.h"

// From a sample of the switch, whose kernel frames tell whether it is in a futex call.
void sleep_describe_switch(struct collector *collector, struct thread *thread,
                           const struct stack_sample *stack, struct event *event);
void sleep_describe_observation(struct collector *collector, struct thread *thread,
                                const struct observation *observation, struct event *event);
