#include "locate/naming/intervals.h"

#define SLICE (100 * MILLISECOND)
#define TALLY_SPAN (20 * MILLISECOND)
#define STACK_STANDS_FOR (4 * SECOND) // a thinned recording sees few for each thread

// Intervals are stored in slices, so a wrong time in a small file could fill the disk.
enum {
    SLICES_LIMIT = 1 << 22,
    SLICES_PER_SWITCH = 64,
};

struct intervals *intervals_create(struct naming *naming, enum state_source source) {
    struct intervals *intervals = NEW(struct intervals);
    *intervals = (struct intervals){.naming = naming, .source = source, .weight = 1};
    return intervals;
}

static void destroy_state(struct thread_state *state) {
    for (size_t class = 0; class < LENGTH_CLASSES; class ++) {
        free(state->tallies[0][class].last_seen);
        free(state->tallies[1][class].last_seen);
    }
    free(state);
}

void intervals_destroy(struct intervals *intervals) {
    if (!intervals)
        return;
    ARRAY_EACH(state, &intervals->list)
        destroy_state(*state);
    ARRAY_FREE(&intervals->list);
    map_deinit(&intervals->by_tid);
    free(intervals);
}

bool intervals_wants(const struct intervals *intervals, uint32_t pid, uint32_t tid) {
    return tid && tid != NO_ID && (!intervals->own_pid || pid != intervals->own_pid);
}

struct thread_state *intervals_find(const struct intervals *intervals, uint32_t tid) {
    const struct map_entry *entry = map_find(&intervals->by_tid, tid, 0);
    return entry ? entry->pointer : NULL;
}

static struct thread_state *find_or_add(struct intervals *intervals, uint32_t pid, uint32_t tid,
                                        uint64_t time) {
    struct thread_state *state = intervals_find(intervals, tid);
    if (state || !intervals_wants(intervals, pid, tid))
        return state;
    const struct thread *thread = program_thread(intervals->naming->program, pid, tid, time);
    if (thread_has_ended(thread))
        return NULL;
    state = NEW(struct thread_state);
    *state = (struct thread_state){.pid = pid,
                                   .tid = tid,
                                   .place = intervals->list.count,
                                   .thread = thread_id(thread),
                                   .space = space_id(thread_space(thread)),
                                   .unknown_since = time,
                                   .last_absence = ACTIVITY_BLOCKED,
                                   .in_doubt = true,
                                   .last_turn = time};
    ARRAY_PUSH(&intervals->list, state);
    map_insert(&intervals->by_tid, tid, 0, NULL)->pointer = state;
    return state;
}

void intervals_follow(struct intervals *intervals, uint32_t pid, uint32_t tid, uint64_t time) {
    find_or_add(intervals, pid, tid, time);
}

static bool is_off_cpu(const struct thread_state *state) {
    return state->activity == ACTIVITY_BLOCKED || state->activity == ACTIVITY_PREEMPTED;
}

static enum event_kind kind_of(enum activity activity) {
    return activity == ACTIVITY_BLOCKED ? KIND_BLOCKED : KIND_PREEMPTED;
}

static void start_event(const struct thread_state *state, enum activity activity, uint64_t time,
                        uint64_t period, struct event *event) {
    event_set(event, COLUMN_KIND, kind_of(activity));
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

static void write_interval(struct intervals *intervals, struct thread_state *state, uint64_t end,
                           uint64_t period) {
    struct event event = interval_event(state, period);
    uint64_t slices = intervals->slices + (end - state->written_to) / SLICE;
    if (slices > SLICES_LIMIT + SLICES_PER_SWITCH * intervals->switches) {
        intervals->dropped_some = true;
    } else {
        intervals->slices = slices;
        naming_write_interval(intervals->naming, &event, state->began, end);
    }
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

static void write_tally(struct intervals *intervals, const struct thread_state *state,
                        enum activity activity, struct tally *tally) {
    if (!tally->count)
        return;
    bool is_recent = tally->last_seen && tally->first < tally->last_seen_at + STACK_STANDS_FOR;
    struct event event = is_recent ? *tally->last_seen : (struct event){0};
    start_event(state, activity, tally->first, tally->count, &event);
    naming_write_lump(intervals->naming, &event, tally->first + tally->time / tally->count);
    tally->time %= tally->count;
    tally->count = 0;
}

static void write_tallies_before(struct intervals *intervals, struct thread_state *state,
                                 uint64_t time) {
    for (size_t class = 0; class < LENGTH_CLASSES; class ++) {
        if (state->tallies[0][class].first < time)
            write_tally(intervals, state, ACTIVITY_BLOCKED, &state->tallies[0][class]);
        if (state->tallies[1][class].first < time)
            write_tally(intervals, state, ACTIVITY_PREEMPTED, &state->tallies[1][class]);
    }
}

void tally_add(struct intervals *intervals, struct thread_state *state, enum activity activity,
               uint64_t began, uint64_t length) {
    struct tally *tally = tally_for(state, activity, length);
    if (began / TALLY_SPAN != tally->first / TALLY_SPAN)
        write_tally(intervals, state, activity, tally);
    if (!tally->count)
        tally->first = began;
    tally->count += intervals->weight;
    tally->time += intervals->weight * length;
}

// Polls `spacing` apart meet a shorter wait with the chance length / spacing.
static uint64_t waits_stood_for(struct intervals *intervals, const struct thread_state *state,
                                uint64_t length) {
    if (state->period || !state->spacing)
        return state->period;
    return max_u64((state->spacing + hash_number(intervals->draws++) % length) / length, 1);
}

// Blocked time is known exactly and is not scaled, so an estimate of waits is an event of its own.
static void write_estimated_waits(struct intervals *intervals, struct thread_state *state,
                                  uint64_t end) {
    uint64_t period = waits_stood_for(intervals, state, end - state->began);
    if (period == 1)
        return;
    struct event wait = interval_event(state, period * intervals->weight);
    event_set(&wait, COLUMN_KIND, KIND_WAIT);
    if (period)
        naming_write_interval(intervals->naming, &wait, state->began, end);
    event_unset(&state->details, COLUMN_FLAGS);
}

// Others borrow where it slept and on what, but not what is its own. Their waits are estimated
// apart.
static void lend_details(struct tally *tally, const struct event *details, uint64_t time) {
    tally->last_seen = tally->last_seen ?: NEW(struct event);
    *tally->last_seen = *details;
    tally->last_seen->known &=
        ~(COLUMN_BIT(COLUMN_PC) | COLUMN_BIT(COLUMN_FLAGS) | COLUMN_BIT(COLUMN_CPUID) |
          COLUMN_BIT(COLUMN_HOLDER) | COLUMN_BIT(COLUMN_HOLDER_SEEN));
    tally->last_seen_at = time;
}

static void write_short_interval(struct intervals *intervals, struct thread_state *state,
                                 uint64_t end) {
    uint64_t length = end - state->began;
    if ((intervals->in_storm || intervals->weight > 1) && !state->has_details) {
        causes_see_lumped(&intervals->naming->causes, state->thread, kind_of(state->activity),
                          tally_for(state, state->activity, length)->last_seen, state->began, end);
        tally_add(intervals, state, state->activity, state->began, length);
        return;
    }
    if (state->has_details) {
        lend_details(tally_for(state, state->activity, length), &state->details, end);
        if (event_get(&state->details, COLUMN_FLAGS, 0) & FLAG_WAIT)
            write_estimated_waits(intervals, state, end);
    }
    write_interval(intervals, state, end, intervals->weight);
}

void interval_open(struct thread_state *state, enum activity activity, uint64_t time) {
    state->activity = activity;
    state->began = state->written_to = time;
    state->cpu = NO_NUMBER;
    state->has_details = state->was_asked_about = state->in_doubt = false;
    state->period = 1;
    state->spacing = 0;
}

void interval_close(struct intervals *intervals, struct thread_state *state, uint64_t time) {
    uint64_t unweighted = intervals->weight > 1 ? min_u64(time, intervals->window_began) : 0;
    if (is_off_cpu(state) && unweighted > state->written_to)
        write_interval(intervals, state, unweighted, 1);
    if (is_off_cpu(state) && time > state->written_to) {
        if (time - state->began >= LONG_INTERVAL || state->written_to > state->began ||
            intervals->source == STATES_POLLED)
            write_interval(intervals, state, time, intervals->weight);
        else
            write_short_interval(intervals, state, time);
    }
    state->activity = ACTIVITY_RUNNING;
    state->in_doubt = false;
}

static void forget_lock(struct event *details) {
    details->known &= COLUMN_BIT(COLUMN_STACK) | COLUMN_BIT(COLUMN_PC);
}

// The first sign of a thread after a gap tells what it did from the window's start until then.
static void settle_presumption(struct intervals *intervals, struct thread_state *state,
                               bool was_running) {
    if (!state->is_presumed)
        return;
    state->is_presumed = false;
    if (was_running)
        interval_close(intervals, state, intervals->window_began);
    else if (!is_off_cpu(state))
        interval_open(state, state->last_absence, intervals->window_began);
}

void intervals_switch(struct intervals *intervals, const struct context_switch *change,
                      uint64_t time) {
    struct thread_state *state = find_or_add(intervals, change->pid, change->tid, time);
    if (!state || intervals->paused || intervals->in_gap)
        return;
    intervals->switches++;
    settle_presumption(intervals, state, change->is_out);
    state->has_switched = true;
    if (!change->is_out) {
        interval_close(intervals, state, time);
        return;
    }
    bool is_preempted = change->is_preemption;
    interval_open(state, is_preempted ? ACTIVITY_PREEMPTED : ACTIVITY_BLOCKED, time);
    state->cpu = change->cpu;
    state->last_absence = state->activity;
    state->has_details = state->sampled_period != 0;
    state->period = state->has_details
                        ? state->sampled_period
                        : intervals->source == STATES_SAMPLED && !intervals->in_storm;
    state->sampled_period = 0;
    if (is_preempted)
        forget_lock(&state->details);
}

void intervals_explain_next(struct intervals *intervals, const struct thread *thread,
                            const struct event *details) {
    struct thread_state *state = find_or_add(intervals, thread_pid(thread), thread_tid(thread),
                                             details->values[COLUMN_TSTAMP]);
    if (!state || intervals->paused || intervals->in_gap)
        return;
    settle_presumption(intervals, state, true);
    state->activity = ACTIVITY_RUNNING;
    state->details = *details;
    state->sampled_period = details->values[COLUMN_PERIOD];
}

void intervals_set_storm(struct intervals *intervals, bool in_storm, uint64_t time) {
    intervals->in_storm = in_storm;
    if (intervals->source == STATES_SAMPLED) // polls in turn, if there are any, begin now
        ARRAY_EACH(state, &intervals->list)
            (*state)->last_turn = time;
}

// A thread that switched in the window has had the gap counted with it. One that slept through the
// window is taken to sleep through the gap too.
static void end_window(struct intervals *intervals, struct thread_state *state, uint64_t time) {
    state->resumes = state->has_switched && is_off_cpu(state);
    if (state->resumes)
        interval_close(intervals, state, time);
}

static void end_gap(struct thread_state *state, uint64_t time) {
    state->is_presumed = true;
    state->sampled_period = 0;
    if (state->resumes) {
        interval_open(state, state->last_absence, time);
    } else if (!is_off_cpu(state)) {
        state->activity = ACTIVITY_UNKNOWN;
        state->unknown_since = time;
        state->in_doubt = true;
    }
}

void intervals_set_window(struct intervals *intervals, uint64_t weight, uint64_t time) {
    ARRAY_EACH(item, &intervals->list) {
        if (!weight)
            end_window(intervals, *item, time);
        else if (intervals->in_gap)
            end_gap(*item, time);
        (*item)->has_switched = false;
    }
    intervals->in_gap = !weight;
    intervals->weight = max_u64(weight, 1);
    intervals->naming->causes.window_weight = intervals->weight;
    intervals->window_began = time;
}

void intervals_doubt(struct intervals *intervals, uint64_t time) {
    ARRAY_EACH(item, &intervals->list) {
        struct thread_state *state = *item;
        if (!is_off_cpu(state)) {
            state->activity = ACTIVITY_UNKNOWN;
            state->unknown_since = time;
        }
        state->in_doubt = true;
    }
}

void intervals_saw_running(struct intervals *intervals, uint32_t tid) {
    struct thread_state *state = intervals_find(intervals, tid);
    if (!state || intervals->in_gap)
        return;
    settle_presumption(intervals, state, true);
    if (state->in_doubt) {
        state->activity = ACTIVITY_RUNNING;
        state->in_doubt = false;
    }
}

static uint64_t known_until(const struct intervals *intervals, const struct thread_state *state,
                            uint64_t time) {
    return intervals->source == STATES_POLLED ? state->confirmed : time;
}

static void write_everything(struct intervals *intervals, struct thread_state *state,
                             uint64_t time) {
    interval_close(intervals, state, known_until(intervals, state, time));
    write_tallies_before(intervals, state, UINT64_MAX);
}

void intervals_end_thread(struct intervals *intervals, uint32_t tid, uint64_t time) {
    struct thread_state *state = intervals_find(intervals, tid);
    if (!state)
        return;
    write_everything(intervals, state, time);
    struct thread_state *last = intervals->list.items[--intervals->list.count];
    intervals->list.items[last->place = state->place] = last;
    map_remove(&intervals->by_tid, tid, 0);
    destroy_state(state);
}

void intervals_end_process(struct intervals *intervals, uint32_t pid, uint64_t time) {
    for (size_t place = intervals->list.count; place-- > 0;)
        if (intervals->list.items[place]->pid == pid)
            intervals_end_thread(intervals, intervals->list.items[place]->tid, time);
}

void intervals_pause(struct intervals *intervals, bool paused, uint64_t time) {
    intervals->paused = paused;
    ARRAY_EACH(item, &intervals->list) {
        struct thread_state *state = *item;
        write_everything(intervals, state, time);
        state->activity = ACTIVITY_UNKNOWN;
        state->in_doubt = true;
        state->last_turn = state->unknown_since = time;
        state->confirmed = state->sampled_period = 0;
        state->is_presumed = state->resumes = false;
    }
}

void intervals_write_overdue(struct intervals *intervals, uint64_t time) {
    intervals->slices = 0;     // the time has really passed
    if (intervals->weight > 1) // what a window stands for is known only at its end
        time = min_u64(time, intervals->window_began);
    ARRAY_EACH(item, &intervals->list) {
        struct thread_state *state = *item;
        uint64_t until = known_until(intervals, state, time) / SLICE * SLICE;
        if (is_off_cpu(state) && until > state->written_to && until - state->began >= SLICE)
            write_interval(intervals, state, until, 1);
        write_tallies_before(intervals, state, time - min_u64(time, SLICE));
    }
}
