// Thread states: writes the intervals in which each thread is blocked or preempted. Times are
// TSTAMPs. docs/recording.md says how the totals stay unbiased when only some are looked at.
#pragma once

#include "locate/naming/naming.h"

enum state_source {
    STATES_NONE,
    STATES_POLLED,   // /proc alone
    STATES_SWITCHED, // switch records give the intervals, and /proc what some of them wait for
    STATES_SAMPLED,  // switch records, and switch samples with registers and stacks
};

// An interval of this length is always written, and for itself alone.
#define LONG_INTERVAL (50 * MILLISECOND)

enum activity {
    ACTIVITY_UNKNOWN,
    ACTIVITY_RUNNING,
    ACTIVITY_BLOCKED,
    ACTIVITY_PREEMPTED,
};

enum {
    LENGTH_CLASSES = 8 // each four times as long as the one before
};

// A thread's short intervals of like length, to be written as one. The last of them whose stack was
// seen stands for the rest.
struct tally {
    uint64_t first, count, time;
    struct event *last_seen; // its details, or NULL
    uint64_t last_seen_at;
};

struct thread_state {
    uint32_t pid, tid;
    size_t place;           // in `list`
    uint64_t thread, space; // catalog ids
    enum activity activity;
    uint64_t unknown_since;
    bool in_doubt; // /proc is to be asked what it does

    // When switches are recorded only in windows.
    enum activity last_absence; // blocked or preempted
    bool has_switched;          // in this window
    bool resumes;               // it was off the CPU when the last one ended
    bool is_presumed;           // its activity is from before the gap

    // The interval that is open.
    uint64_t began, written_to;
    uint64_t cpu; // or NO_NUMBER
    bool has_details, was_asked_about;
    struct event details;
    uint64_t period;  // how many waits it stands for if it is short; 0 when polls decide that
    uint64_t spacing; // of the poll that met it, or 0

    uint64_t sampled_period;                 // of the switch sample that awaits its record, or 0
    struct tally tallies[2][LENGTH_CLASSES]; // blocked, then preempted

    uint64_t last_turn;             // of the polls
    uint64_t confirmed;             // without switch records: when it was last seen, or 0
    uint64_t arrivals, queued_time; // the scheduler's counts at that time
};

struct intervals {
    struct naming *naming;
    enum state_source source;
    uint32_t own_pid; // of a recorder, which a recording of all processes sees too; or 0
    bool paused, in_storm, in_gap;
    uint64_t weight, window_began; // what the time in the window stands for, and its start
    struct map by_tid;
    ARRAY(struct thread_state *) list;
    uint64_t draws, switches, slices;
    bool dropped_some; // which were too long to store
};

struct intervals *intervals_create(struct naming *naming, enum state_source source);
void intervals_destroy(struct intervals *intervals); // accepts NULL

// False for the idle task and for mobj itself.
bool intervals_wants(const struct intervals *intervals, uint32_t pid, uint32_t tid);
void intervals_follow(struct intervals *intervals, uint32_t pid, uint32_t tid, uint64_t time);
void intervals_end_thread(struct intervals *intervals, uint32_t tid, uint64_t time);
void intervals_end_process(struct intervals *intervals, uint32_t pid, uint64_t time);
// Pausing ends every interval.
void intervals_pause(struct intervals *intervals, bool paused, uint64_t time);

void intervals_switch(struct intervals *intervals, const struct context_switch *change,
                      uint64_t time);
// A sample, one of PERIOD switches, of the switch whose record comes next.
void intervals_explain_next(struct intervals *intervals, const struct thread *thread,
                            const struct event *details);
void intervals_set_storm(struct intervals *intervals, bool in_storm, uint64_t time);
// From now on switches are recorded, and each stands for `weight`; or with 0 they are not.
void intervals_set_window(struct intervals *intervals, uint64_t weight, uint64_t time);
// Records were lost, so an interval may have begun or ended unseen.
void intervals_doubt(struct intervals *intervals, uint64_t time);
void intervals_saw_running(struct intervals *intervals, uint32_t tid);
// Writes the slices so far of intervals that go on.
void intervals_write_overdue(struct intervals *intervals, uint64_t time);

// For a source that looks at threads rather than hears of their switches.
struct thread_state *intervals_find(const struct intervals *intervals, uint32_t tid); // or NULL
void interval_open(struct thread_state *state, enum activity activity, uint64_t time);
void interval_close(struct intervals *intervals, struct thread_state *state, uint64_t time);
void tally_add(struct intervals *intervals, struct thread_state *state, enum activity activity,
               uint64_t began, uint64_t length);
