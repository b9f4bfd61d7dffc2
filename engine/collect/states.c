#include "collect/states_private.h"

#include <unistd.h>

#define SLICE (100 * MILLISECOND)
#define TALLY_SPAN (20 * MILLISECOND)
#define STACK_STANDS_FOR SECOND

struct states *states_create(struct collector *collector) {
    struct states *states = NEW(struct states);
    *states = (struct states){.collector = collector,
                              .source = collector->options.states,
                              .own_pid = (uint32_t)getpid(),
                              .paused = collector->options.paused,

                              .extra_looks = allowance_of(500, 2000)};
    return states;
}

void states_destroy(struct states *states) {
    if (!states)
        return;
    ARRAY_EACH(state, &states->list)
        free(*state);
    ARRAY_FREE(&states->list);
    map_deinit(&states->by_tid);
    free(states);
}

bool states_wants(const struct states *states, uint32_t pid, uint32_t tid) {
    return tid && tid != NO_ID && pid != states->own_pid;
}

struct thread_state *states_find(const struct states *states, uint32_t tid) {
    const struct map_entry *entry = map_find(&states->by_tid, tid, 0);
    return entry ? entry->pointer : NULL;
}

static struct thread_state *find_or_add(struct states *states, uint32_t pid, uint32_t tid,
                                        uint64_t time) {
    struct thread_state *state = states_find(states, tid);
    if (state || !states_wants(states, pid, tid))
        return state;
    const struct thread *thread = program_thread(states->collector->program, pid, tid, time);
    if (thread_has_ended(thread))
        return NULL;
    state = NEW(struct thread_state);
    *state = (struct thread_state){.pid = pid,
                                   .tid = tid,
                                   .place = states->list.count,
                                   .thread = thread_id(thread),
                                   .space = space_id(thread_space(thread)),
                                   .unknown_since = time,
                                   .in_doubt = true,
                                   .last_turn = time};
    ARRAY_PUSH(&states->list, state);
    map_insert(&states->by_tid, tid, 0, NULL)->pointer = state;
    return state;
}

void states_follow(struct states *states, uint32_t pid, uint32_t tid, uint64_t time) {
    find_or_add(states, pid, tid, time);
}

static bool is_off_cpu(const struct thread_state *state) {
    return state->activity == ACTIVITY_BLOCKED || state->activity == ACTIVITY_PREEMPTED;
}

static void start_event(const struct thread_state *state, enum activity activity, uint64_t time,
                        uint64_t period, struct event *event) {
    event_set(event, COLUMN_KIND, activity == ACTIVITY_BLOCKED ? KIND_BLOCKED : KIND_PREEMPTED);
    event_set(event, COLUMN_TSTAMP, time);
    event_set(event, COLUMN_THREAD, state->thread);
    event_set(event, COLUMN_SPACE, state->space);
    event_set(event, COLUMN_PERIOD, period);
}

static struct event interval_event(const struct thread_state *state, uint64_t period) {
    struct event event = state->has_details ? state->details : (struct event){0};
    start_event(state, state->activity, state->written_to, period, &event);
    if (state->cpu != NO_NUMBER)
        event_set(&event, COLUMN_CPUID, state->cpu);
    return event;
}

static void write_interval(struct states *states, struct thread_state *state, uint64_t end,
                           uint64_t period) {
    struct event event = interval_event(state, period);
    collector_write_interval(states->collector, &event, state->began, end);
    state->written_to = end;
}

static struct tally *tally_for(struct thread_state *state, enum activity activity,
                               uint64_t length) {
    size_t class = 0;
    for (uint64_t bound = 4 * MICROSECOND; length >= bound && class + 1 < LENGTH_CLASSES;
         bound *= 4)
        class ++;
    return &state->tallies[activity == ACTIVITY_PREEMPTED][class];
}

static void write_tally(struct states *states, const struct thread_state *state,
                        enum activity activity, struct tally *tally) {
    if (!tally->count)
        return;
    struct event event = {0};
    start_event(state, activity, tally->first, tally->count, &event);
    if (tally->first < tally->stack_seen_at + STACK_STANDS_FOR)
        event_set_id(&event, COLUMN_STACK, tally->stack);
    collector_write_interval(states->collector, &event, tally->first,
                             tally->first + tally->time / tally->count);
    tally->time %= tally->count;
    tally->count = 0;
}

static void write_tallies_before(struct states *states, struct thread_state *state, uint64_t time) {
    for (size_t class = 0; class < LENGTH_CLASSES; class ++) {
        if (state->tallies[0][class].first < time)
            write_tally(states, state, ACTIVITY_BLOCKED, &state->tallies[0][class]);
        if (state->tallies[1][class].first < time)
            write_tally(states, state, ACTIVITY_PREEMPTED, &state->tallies[1][class]);
    }
}

void tally_add(struct states *states, struct thread_state *state, enum activity activity,
               uint64_t began, uint64_t length) {
    struct tally *tally = tally_for(state, activity, length);
    if (began / TALLY_SPAN != tally->first / TALLY_SPAN)
        write_tally(states, state, activity, tally);
    if (!tally->count++)
        tally->first = began;
    tally->time += length;
}

// Polls `spacing` apart meet a shorter wait with the chance length / spacing.
static uint64_t waits_stood_for(struct states *states, const struct thread_state *state,
                                uint64_t length) {
    if (state->period || !state->spacing)
        return state->period;
    return max_u64((state->spacing + hash_number(states->draws++) % length) / length, 1);
}

// Blocked time is known exactly and is not scaled, so an estimate of waits is an event of its own.
static void write_estimated_waits(struct states *states, struct thread_state *state, uint64_t end) {
    uint64_t period = waits_stood_for(states, state, end - state->began);
    if (period == 1)
        return;
    struct event wait = interval_event(state, period);
    event_set(&wait, COLUMN_KIND, KIND_WAIT);
    if (period)
        collector_write_interval(states->collector, &wait, state->began, end);
    event_unset(&state->details, COLUMN_FLAGS);
}

static void write_short_interval(struct states *states, struct thread_state *state, uint64_t end) {
    uint64_t length = end - state->began;
    if (states->in_storm && !state->has_details) {
        tally_add(states, state, state->activity, state->began, length);
        return;
    }
    if (state->has_details) {
        struct tally *tally = tally_for(state, state->activity, length);
        tally->stack = event_get(&state->details, COLUMN_STACK, 0);
        tally->stack_seen_at = end;
        if (event_get(&state->details, COLUMN_FLAGS, 0) & FLAG_WAIT)
            write_estimated_waits(states, state, end);
    }
    write_interval(states, state, end, 1);
}

void interval_open(struct thread_state *state, enum activity activity, uint64_t time) {
    state->activity = activity;
    state->began = state->written_to = time;
    state->cpu = NO_NUMBER;
    state->has_details = state->was_asked_about = state->in_doubt = false;
    state->period = 1;
    state->spacing = 0;
}

void interval_close(struct states *states, struct thread_state *state, uint64_t time) {
    if (is_off_cpu(state) && time > state->written_to) {
        if (time - state->began >= LONG_INTERVAL || states->source == STATES_POLLED)
            write_interval(states, state, time, 1);
        else
            write_short_interval(states, state, time);
    }
    state->activity = ACTIVITY_RUNNING;
    state->in_doubt = false;
}

static void forget_lock(struct event *details) {
    details->known &= 1u << COLUMN_STACK | 1u << COLUMN_PC;
}

void states_switch(struct states *states, const struct context_switch *change, uint64_t time) {
    struct thread_state *state = find_or_add(states, change->pid, change->tid, time);
    if (!state || states->paused)
        return;
    if (!change->is_out) {
        interval_close(states, state, time);
        return;
    }
    bool is_preempted = change->is_preemption;
    interval_open(state, is_preempted ? ACTIVITY_PREEMPTED : ACTIVITY_BLOCKED, time);
    state->cpu = change->cpu;
    state->has_details = state->sampled_period != 0;
    state->period = state->has_details ? state->sampled_period
                                       : states->source == STATES_SAMPLED && !states->in_storm;
    state->sampled_period = 0;
    if (is_preempted)
        forget_lock(&state->details);
}

void states_explain_next(struct states *states, const struct thread *thread,
                         const struct event *details) {
    struct thread_state *state =
        find_or_add(states, thread_pid(thread), thread_tid(thread), details->values[COLUMN_TSTAMP]);
    if (!state || states->paused)
        return;
    state->activity = ACTIVITY_RUNNING;
    state->details = *details;
    state->sampled_period = details->values[COLUMN_PERIOD];
}

void states_set_storm(struct states *states, bool in_storm, uint64_t time) {
    states->in_storm = in_storm;
    if (states->source == STATES_SAMPLED) // polls in turn, if there are any, begin now
        ARRAY_EACH(state, &states->list)
            (*state)->last_turn = time;
}

void states_doubt(struct states *states, uint64_t time) {
    ARRAY_EACH(item, &states->list) {
        struct thread_state *state = *item;
        if (!is_off_cpu(state)) {
            state->activity = ACTIVITY_UNKNOWN;
            state->unknown_since = time;
        }
        state->in_doubt = true;
    }
}

void states_saw_running(struct states *states, uint32_t tid) {
    struct thread_state *state = states_find(states, tid);
    if (state && state->in_doubt) {
        state->activity = ACTIVITY_RUNNING;
        state->in_doubt = false;
    }
}

static uint64_t known_until(const struct states *states, const struct thread_state *state,
                            uint64_t time) {
    return states->source == STATES_POLLED ? state->confirmed : time;
}

static void write_everything(struct states *states, struct thread_state *state, uint64_t time) {
    interval_close(states, state, known_until(states, state, time));
    write_tallies_before(states, state, UINT64_MAX);
}

void states_end_thread(struct states *states, uint32_t tid, uint64_t time) {
    struct thread_state *state = states_find(states, tid);
    if (!state)
        return;
    write_everything(states, state, time);
    struct thread_state *last = states->list.items[--states->list.count];
    states->list.items[last->place = state->place] = last;
    map_remove(&states->by_tid, tid, 0);
    free(state);
}

void states_end_process(struct states *states, uint32_t pid, uint64_t time) {
    for (size_t place = states->list.count; place-- > 0;)
        if (states->list.items[place]->pid == pid)
            states_end_thread(states, states->list.items[place]->tid, time);
}

void states_pause(struct states *states, bool paused, uint64_t time) {
    states->paused = paused;
    ARRAY_EACH(item, &states->list) {
        struct thread_state *state = *item;
        write_everything(states, state, time);
        state->activity = ACTIVITY_UNKNOWN;
        state->in_doubt = true;
        state->last_turn = state->unknown_since = time;
        state->confirmed = state->sampled_period = 0;
    }
}

void states_write_overdue(struct states *states, uint64_t time) {
    ARRAY_EACH(item, &states->list) {
        struct thread_state *state = *item;
        uint64_t until = known_until(states, state, time) / SLICE * SLICE;
        if (is_off_cpu(state) && until > state->written_to && until - state->began >= SLICE)
            write_interval(states, state, until, 1);
        write_tallies_before(states, state, time - min_u64(time, SLICE));
    }
}
