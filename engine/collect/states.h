// Thread states: writes the intervals in which each thread is blocked or preempted. Times are
// TSTAMPs. docs/recording.md says how the totals stay unbiased when only some are looked at.
#pragma once

#include "collect/collector.h"
#include "collect/observation.h"

struct states;

struct states *states_create(struct collector *collector);
void states_destroy(struct states *states); // accepts NULL

// False for the idle task and for mobj itself, which a recording of all processes sees too.
bool states_wants(const struct states *states, uint32_t pid, uint32_t tid);
void states_follow(struct states *states, uint32_t pid, uint32_t tid, uint64_t time);
void states_end_thread(struct states *states, uint32_t tid, uint64_t time);
void states_end_process(struct states *states, uint32_t pid, uint64_t time);
// Pausing ends every interval.
void states_pause(struct states *states, bool paused, uint64_t time);

void states_switch(struct states *states, const struct context_switch *change, uint64_t time);
// A sample, one of PERIOD switches, of the switch whose record comes next.
void states_explain_next(struct states *states, const struct thread *thread,
                         const struct event *details);
void states_set_storm(struct states *states, bool in_storm, uint64_t time);
// Records were lost, so an interval may have begun or ended unseen.
void states_doubt(struct states *states, uint64_t time);
void states_saw_running(struct states *states, uint32_t tid);
// Writes the slices so far of intervals that go on.
void states_write_overdue(struct states *states, uint64_t time);

// Looks at some threads through /proc. What it saw comes back, in its turn, to states_observe.
void states_poll(struct states *states, uint64_t time, struct run *observations);
void states_observe(struct states *states, const struct observation *observation, uint64_t time);
