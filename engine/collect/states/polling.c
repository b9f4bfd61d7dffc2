#include "collect/states/polling.h"

#include "locate/naming/owners.h"
#include "locate/naming/sleeps.h"

enum { // for each call, of which there are about a hundred a second
    TURNS = 32,
    TURNS_WITH_STACK = 4,
    LOOKS_OUT_OF_TURN = 128,
};

#define LOOK_COST (8 * MICROSECOND)
#define STACK_COST (20 * MICROSECOND)

struct poller poller_of(struct namer *namer, uint64_t start, bool samples_storms,
                        struct spender *spender) {
    return (struct poller){.namer = namer,
                           .intervals = namer->intervals,
                           .start = start,
                           .samples_storms = samples_storms,
                           .spender = spender};
}

static bool is_explained_long_sleep(const struct thread_state *state, uint64_t time) {
    return state->activity == ACTIVITY_BLOCKED && state->was_asked_about &&
           time > state->began + LONG_INTERVAL;
}

static bool needs_explaining(const struct thread_state *state, uint64_t time) {
    return state->activity == ACTIVITY_BLOCKED && !state->has_details && !state->was_asked_about &&
           time > state->began + LONG_INTERVAL / 2;
}

// Returns whether it copied a stack.
static bool look_at(struct poller *poller, const struct look *look, struct run *observations) {
    bool has_stack = observe_thread(look, poller->start, observations);
    spender_charge(poller->spender, has_stack ? STACK_COST : 0);
    return has_stack;
}

// Turns leave half of what can be saved for the sleeps that turn out to be long.
static bool can_afford_turn(const struct poller *poller) {
    poller->spender->is_short = poller->spender->left < (int64_t)poller->spender->most_saved / 2;
    return !poller->spender->is_short;
}

static void look_out_of_turn(struct poller *poller, uint64_t time, struct run *observations) {
    size_t looks = 0;
    ARRAY_EACH(item, &poller->intervals->list) {
        struct thread_state *state = *item;
        if (!state->in_doubt && !needs_explaining(state, time))
            continue;
        if (looks++ == LOOKS_OUT_OF_TURN || !spender_take(poller->spender, LOOK_COST))
            return;
        state->in_doubt = false;
        state->was_asked_about = true;
        look_at(poller, &(struct look){.pid = state->pid, .tid = state->tid}, observations);
    }
}

static void look_in_turn(struct poller *poller, uint64_t time, struct run *observations) {
    uint64_t now = time_since(poller->start, monotonic_now());
    bool alone = poller->intervals->source == STATES_POLLED;
    size_t turns = 0, with_stack = 0;
    for (size_t left = poller->intervals->list.count;
         left && turns < TURNS && with_stack < TURNS_WITH_STACK && can_afford_turn(poller);
         left--) {
        poller->next_turn = (poller->next_turn + 1) % poller->intervals->list.count;
        struct thread_state *state = poller->intervals->list.items[poller->next_turn];
        struct look look = {.pid = state->pid,
                            .tid = state->tid,
                            .spacing = max_u64(now - min_u64(state->last_turn, now), 1),
                            .wants_counts = alone};
        state->last_turn = now;
        if (!alone && is_explained_long_sleep(state, time))
            continue;
        if (alone && state->activity == ACTIVITY_BLOCKED)
            look.asleep_since_arrival = state->arrivals;
        turns++;
        spender_charge(poller->spender, LOOK_COST);
        with_stack += look_at(poller, &look, observations);
    }
}

void poller_look(struct poller *poller, uint64_t time, struct run *observations) {
    if (poller->intervals->paused)
        return;

    if (poller->intervals->source != STATES_SAMPLED ||
        (poller->intervals->in_storm && !poller->samples_storms))
        look_in_turn(poller, time, observations);
    if (poller->intervals->source != STATES_POLLED)
        look_out_of_turn(poller, time, observations);
}

static void describe(struct naming *naming, struct thread *thread,
                     const struct observation *observation, struct event *event) {
    const struct register_names *names = naming->registers;
    uint64_t registers[ISA_REGISTERS] = {0};
    for (size_t index = 0; index < COUNT_OF(names->arguments); index++)
        registers[names->arguments[index]] = observation->arguments[index];
    registers[names->stack_pointer] = observation->stack_pointer;
    registers[names->program_counter] = observation->program_counter;
    struct user_state user = {.registers = registers,
                              .known = UINT64_C(1) << names->stack_pointer |
                                       UINT64_C(1) << names->program_counter,
                              .stack = observation->stack_size ? observation->stack : NULL,
                              .stack_size = observation->stack_size};
    sleep_describe_call(naming, thread, &user, (uint64_t)observation->system_call, event);
    name_owner_in_copy(naming->program, naming->catalog, &observation->lock, event);
}

static void explain(struct poller *poller, struct thread_state *state,
                    const struct observation *observation, uint64_t time) {
    struct thread *thread = program_find_thread(poller->namer->naming.program, state->tid);
    state->was_asked_about = true;
    if (!thread || !observation->program_counter || !poller->namer->naming.registers)
        return;
    state->details = (struct event){0};
    event_set(&state->details, COLUMN_TSTAMP, time);
    describe(&poller->namer->naming, thread, observation, &state->details);
    state->has_details = true;
}

// A thread that is seen asleep is taken to have slept since it was last seen. Over many polls that
// is as often too much as too little.
static void observe_alone(struct poller *poller, struct thread_state *state,
                          const struct observation *observation, uint64_t time) {
    const struct schedule_counts *counts = &observation->counts;
    uint64_t since =
        state->confirmed ? state->confirmed : time - min_u64(observation->spacing, time);
    bool has_run = !counts->arrivals || counts->arrivals != state->arrivals;
    if (state->activity != ACTIVITY_BLOCKED || has_run || !observation->is_asleep) {
        interval_close(poller->intervals, state, state->confirmed);
        if (observation->is_asleep) {
            interval_open(state, ACTIVITY_BLOCKED, since);
            explain(poller, state, observation, time);
        }
    }
    if (state->confirmed && counts->queued_time > state->queued_time)
        tally_add(poller->intervals, state, ACTIVITY_PREEMPTED, since,
                  counts->queued_time - state->queued_time);
    state->arrivals = counts->arrivals;
    state->queued_time = counts->queued_time;
    state->confirmed = time;
}

static void observe_beside_switches(struct poller *poller, struct thread_state *state,
                                    const struct observation *observation, uint64_t time) {
    if (!observation->is_asleep)
        return;
    if (state->activity == ACTIVITY_UNKNOWN) // had it run meanwhile, there would be a record
        interval_open(state, ACTIVITY_BLOCKED, state->unknown_since);
    if (state->activity != ACTIVITY_BLOCKED)
        return;
    if (!state->has_details)
        explain(poller, state, observation, time);
    state->spacing = max_u64(state->spacing, observation->spacing);
}

void poller_apply(struct poller *poller, const struct observation *observation, uint64_t time) {
    struct thread_state *state = intervals_find(poller->intervals, observation->tid);
    if (!state || state->pid != observation->pid || poller->intervals->paused)
        return;
    poller->refused += observation->was_refused;
    if (observation->is_gone && poller->intervals->source == STATES_POLLED)
        namer_take(poller->namer, ENTRY_TASK, time,
                   &(struct task_change){TASK_EXIT, state->pid, state->tid});
    else if (observation->is_gone) // its exit record was lost
        intervals_end_thread(poller->intervals, state->tid, 0);
    else if (poller->intervals->source == STATES_POLLED)
        observe_alone(poller, state, observation, time);
    else
        observe_beside_switches(poller, state, observation, time);
}
