// Chooses which threads to look at through /proc, and applies what was seen.
#include "collect/sleeps.h"
#include "collect/states_private.h"

enum { // for each call, of which there are about a hundred a second
    TURNS = 32,
    TURNS_WITH_STACK = 4,
    LOOKS_OUT_OF_TURN = 128,
};

static bool is_explained_long_sleep(const struct thread_state *state, uint64_t time) {
    return state->activity == ACTIVITY_BLOCKED && state->was_asked_about &&
           time > state->began + LONG_INTERVAL;
}

static bool needs_explaining(const struct thread_state *state, uint64_t time) {
    return state->activity == ACTIVITY_BLOCKED && !state->has_details && !state->was_asked_about &&
           time > state->began + LONG_INTERVAL / 2;
}

static void look_out_of_turn(struct states *states, uint64_t time, struct run *observations) {
    size_t looks = 0;
    ARRAY_EACH(item, &states->list) {
        struct thread_state *state = *item;
        if (!state->in_doubt && !needs_explaining(state, time))
            continue;
        if (looks++ == LOOKS_OUT_OF_TURN || !allowance_take(&states->extra_looks))
            return;
        state->in_doubt = false;
        state->was_asked_about = true;
        observe_thread(&(struct look){.pid = state->pid, .tid = state->tid}, observations);
    }
}

static void look_in_turn(struct states *states, uint64_t time, struct run *observations) {
    uint64_t now = collector_tstamp(states->collector, monotonic_now());
    bool alone = states->source == STATES_POLLED;
    size_t turns = 0, with_stack = 0;
    for (size_t left = states->list.count; left && turns < TURNS && with_stack < TURNS_WITH_STACK;
         left--) {
        states->next_turn = (states->next_turn + 1) % states->list.count;
        struct thread_state *state = states->list.items[states->next_turn];
        struct look look = {.pid = state->pid,
                            .tid = state->tid,
                            .spacing = max_u64(now - min_u64(state->last_turn, now), 1),
                            .wants_counts = alone};
        state->last_turn = now;
        if (!alone && is_explained_long_sleep(state, time))
            continue;
        if (alone && state->activity == ACTIVITY_BLOCKED)
            look.asleep_since_arrival = state->counts.arrivals;
        turns++;
        with_stack += observe_thread(&look, observations);
    }
}

void states_poll(struct states *states, uint64_t time, struct run *observations) {
    if (states->paused)
        return;

    allowance_refill(&states->extra_looks, time);
    if (states->source != STATES_SAMPLED ||
        (states->in_storm && !states->collector->options.samples_storms))
        look_in_turn(states, time, observations);
    if (states->source != STATES_POLLED)
        look_out_of_turn(states, time, observations);
}

static void explain(struct states *states, struct thread_state *state,
                    const struct observation *observation, uint64_t time) {
    struct thread *thread = program_find_thread(states->collector->program, state->tid);
    state->was_asked_about = true;
    if (!thread || !observation->program_counter)
        return;
    state->details = (struct event){0};
    event_set(&state->details, COLUMN_TSTAMP, time);
    sleep_describe_observation(states->collector, thread, observation, &state->details);
    state->has_details = true;
}

// A thread that is seen asleep is taken to have slept since it was last seen. Over many polls that
// is as often too much as too little.
static void observe_alone(struct states *states, struct thread_state *state,
                          const struct observation *observation, uint64_t time) {
    const struct schedule_counts *counts = &observation->counts;
    uint64_t since =
        state->confirmed ? state->confirmed : time - min_u64(observation->spacing, time);
    bool has_run = !counts->arrivals || counts->arrivals != state->counts.arrivals;
    if (state->activity != ACTIVITY_BLOCKED || has_run || !observation->is_asleep) {
        interval_close(states, state, state->confirmed);
        if (observation->is_asleep) {
            interval_open(state, ACTIVITY_BLOCKED, since);
            explain(states, state, observation, time);
        }
    }
    if (state->confirmed && counts->queued_time > state->counts.queued_time)
        tally_add(states, state, ACTIVITY_PREEMPTED, since,
                  counts->queued_time - state->counts.queued_time);
    state->counts = *counts;
    state->confirmed = time;
}

static void observe_beside_switches(struct states *states, struct thread_state *state,
                                    const struct observation *observation, uint64_t time) {
    if (!observation->is_asleep)
        return;
    if (state->activity == ACTIVITY_UNKNOWN) // had it run meanwhile, there would be a record
        interval_open(state, ACTIVITY_BLOCKED, state->unknown_since);
    if (state->activity != ACTIVITY_BLOCKED)
        return;
    if (!state->has_details)
        explain(states, state, observation, time);
    state->spacing = max_u64(state->spacing, observation->spacing);
}

void states_observe(struct states *states, const struct observation *observation, uint64_t time) {
    struct thread_state *state = states_find(states, observation->tid);
    if (!state || state->pid != observation->pid || states->paused)
        return;
    states->collector->totals.refused_polls += observation->was_refused;
    if (observation->is_gone && states->source == STATES_POLLED)
        collector_change_task(states->collector,
                              &(struct task_change){TASK_EXIT, state->pid, state->tid}, time);
    else if (observation->is_gone) // its exit record was lost
        states_end_thread(states, state->tid, 0);
    else if (states->source == STATES_POLLED)
        observe_alone(states, state, observation, time);
    else
        observe_beside_switches(states, state, observation, time);
}
