#include "collect/pacing/pacer.h"

#include "base/clock.h"
#include "collect/host/machine.h"
#include "collect/pacing/overdraft.h"
#include "collect/pacing/pace.h"
#include "collect/pacing/short_threads.h"
#include "collect/sources/table.h"

#include <math.h>
#include <pthread.h>

#define WINDOW (18 * MILLISECOND) // at least; it ends at the next pass
#define GAP_JITTER (20 * MILLISECOND)
#define PERIOD_LASTS (250 * MILLISECOND)
#define FINE_PERIOD_LASTS (50 * MILLISECOND)
#define BUSY_MEMORY (100.0 * MILLISECOND)
#define STORM_SWITCHES 2000.0                    // a second
#define LONGEST_CLOCK_WINDOW (250 * MILLISECOND) // or gaps would hide what the program does
#define THREAD_EVENTS_COST MICROSECOND // to load and unload a thread's own, but for its timer
#define USUAL_PERIOD MILLISECOND
#define SAVED_PER_SHARE (40 * MILLISECOND)
#define TIME_PER_DESCRIPTOR (200 * MICROSECOND) // so that changing each is a small part of the time

enum method {
    BY_NOTHING,
    BY_PERIOD,
    BY_WINDOWS,
    // For what goes with switches, when its period cannot be changed: it is off in a storm, and
    // judged by the count of switch records.
    BY_STOPPING,
};

struct paced {
    struct source *source;
    enum method method;
    struct pace pace;
    uint64_t own_records, uncharged;
    bool was_thinned, is_in_gap;
    uint64_t window_began, gap_ends;
};

struct pacer {
    struct sampler *sampler;
    struct budget *budget;
    ARRAY(struct paced) list;                                     // beside the sources
    struct paced *clock, *fine_clock, *switches, *switch_samples; // all but the first may be NULL
    bool in_storm;
    struct short_threads short_threads;
    uint64_t fine_opened_at;
    uint64_t exits, reviewed_at, draws;
    double busy_cpus;
    uint64_t switches_before;
    struct running_totals totals;
    struct overdraft overdraft;
    uint64_t switching_cost; // of events on threads

    pthread_mutex_t lock; // guards `is_sampling`, and with it what is enabled
    bool is_sampling;
};

static struct paced *paced_of(const struct pacer *pacer, const struct source *source) {
    return source ? &pacer->list.items[source - pacer->sampler->sources.list.items] : NULL;
}

static enum method method_for(const struct source *source) {
    const struct source_type *type = source->type;
    if (type->pacing == PACING_NONE)
        return BY_NOTHING;
    if (type->pacing == PACING_WINDOWS)
        return BY_WINDOWS;
    return source->is_per_cpu ? BY_PERIOD : type->goes_with_switches ? BY_STOPPING : BY_WINDOWS;
}

static uint64_t cost_of(const struct source *source) {
    return source_program_cost(source) + source->type->recorder_cost;
}

// A rate above the usual one is the user's wish, and takes nothing from the other sources.
static void pay_for_clock(struct budget *budget, const struct source *clock) {
    double cost = (double)cost_of(clock) / (double)max_u64(clock->attr.sample_period, USUAL_PERIOD);
    budget->fraction -= fmin(cost, budget->fraction / 2);
}

static const struct running_totals *read_totals(struct pacer *pacer, uint64_t now) {
    pacer->totals.time = now;
    pacer->totals.idle = machine_idle_time();
    pacer->totals.recorder = process_cpu_time();
    pacer->totals.samples = pacer->clock->own_records;
    return &pacer->totals;
}

struct pacer *pacer_create(struct sampler *sampler, struct budget *budget) {
    struct sources *sources = &sampler->sources;
    struct pacer *pacer = NEW(struct pacer);
    *pacer = (struct pacer){sampler, budget, .lock = PTHREAD_MUTEX_INITIALIZER};
    ARRAY_EACH(source, &sources->list) {
        const struct source_type *type = source->type;
        struct spender *spender = type->share == 0
                                      ? NULL
                                      : budget_add(budget, type->name, type->share,
                                                   (uint64_t)(type->share * SAVED_PER_SHARE));
        ARRAY_PUSH(&pacer->list, {source, method_for(source), pace_of(spender, cost_of(source))});
    }
    pacer->clock = paced_of(pacer, sources_find(sources, &clock_source));
    pacer->fine_clock = paced_of(pacer, sources_find(sources, &fine_clock_source));
    pacer->switches = paced_of(pacer, sources_find(sources, &switch_records_source));
    pacer->switch_samples = paced_of(pacer, sources_find(sources, &switch_samples_source));
    pacer->short_threads.clock_period = pacer->clock->source->attr.sample_period;
    pacer->short_threads.interrupt_cost = source_program_cost(pacer->clock->source);
    double wished = fmax((double)sampler->wishes.rate * USUAL_PERIOD / SECOND, 1);
    pacer->overdraft = overdraft_of(budget->fraction * wished, read_totals(pacer, monotonic_now()));
    pay_for_clock(budget, pacer->clock->source);
    return pacer;
}

void pacer_destroy(struct pacer *pacer) {
    if (!pacer)
        return;
    short_threads_deinit(&pacer->short_threads);
    ARRAY_FREE(&pacer->list);
    pthread_mutex_destroy(&pacer->lock);
    free(pacer);
}

static bool follows_switches(const struct pacer *pacer, const struct paced *paced) {
    return paced->source->type->goes_with_switches && pacer->switches;
}

static bool is_allowed(const struct pacer *pacer, const struct paced *paced) {
    return pacer->is_sampling && !paced->is_in_gap &&
           !(follows_switches(pacer, paced) && pacer->switches->is_in_gap);
}

static bool should_be_on(const struct pacer *pacer, const struct paced *paced) {
    if (paced->source->type->is_never_paused)
        return true;
    return is_allowed(pacer, paced) && !(paced->method == BY_STOPPING && paced->pace.one_in > 1);
}

static void enable_sources(struct pacer *pacer) {
    ARRAY_EACH(paced, &pacer->list)
        source_set_enabled(paced->source, should_be_on(pacer, paced));
}

void pacer_pause(struct pacer *pacer, bool paused) {
    pthread_mutex_lock(&pacer->lock);
    pacer->is_sampling = !paused;
    enable_sources(pacer);
    pthread_mutex_unlock(&pacer->lock);
}

void pacer_count(struct pacer *pacer, const struct source *source, uint64_t time, bool is_own) {
    struct paced *paced = paced_of(pacer, source);
    paced->uncharged++;
    paced->own_records += is_own;
    paced->pace.events += paced->method == BY_PERIOD ? pace_at(&paced->pace, time) : 1;
}

// The windows of switches are counted in where the intervals are written, so not here.
uint64_t pacer_weigh(struct pacer *pacer, const struct source *source,
                     const struct perf_record *record) {
    const struct paced *paced = paced_of(pacer, source);
    uint64_t period = max_u64(record->sample.period ?: source->meaning.fixed_period, 1);
    if (paced->method != BY_STOPPING)
        period *= pace_at(&paced->pace, record->time);
    if (pacer->fine_clock && (paced == pacer->clock || paced == pacer->fine_clock))
        return short_threads_weigh(&pacer->short_threads, record->tid, paced != pacer->clock,
                                   period);
    return period;
}

void pacer_saw_fork(struct pacer *pacer, uint32_t parent_tid) {
    short_threads_saw_fork(&pacer->short_threads, parent_tid);
}

void pacer_saw_exit(struct pacer *pacer, uint32_t tid) {
    pacer->exits++;
    short_threads_saw_exit(&pacer->short_threads, tid);
}

double pacer_busy_cpus(const struct pacer *pacer) {
    return pacer->busy_cpus;
}

uint64_t pacer_thinning(const struct pacer *pacer) {
    return pacer->overdraft.one_in;
}

static uint64_t time_between_changes(const struct paced *paced) {
    return paced->source->descriptors.count * TIME_PER_DESCRIPTOR;
}

// Between windows the last one's figure stands, here and for switches.
static void follow_load(struct pacer *pacer, uint64_t elapsed) {
    struct paced *clock = pacer->clock;
    double busy =
        (double)(clock->pace.events * clock->source->attr.sample_period) / (double)elapsed;
    clock->pace.events = 0;
    if (!clock->is_in_gap)
        pacer->busy_cpus += (busy - pacer->busy_cpus) * fmin((double)elapsed / BUSY_MEMORY, 1);
    pacer->totals.busy += (uint64_t)(pacer->busy_cpus * (double)elapsed);
}

static void charge_for_switching(struct pacer *pacer, uint64_t elapsed) {
    const struct source *clock = pacer->clock->source;
    if (clock->is_per_cpu || !pacer->is_sampling)
        return;
    double turns = pacer->budget->switch_rate * fmax(pacer->busy_cpus, 1) * (double)elapsed;
    uint64_t each = THREAD_EVENTS_COST + (pacer->clock->is_in_gap ? 0 : clock->wishes->timer_cost);
    uint64_t cost = (uint64_t)(turns * (double)each);
    pacer->switching_cost += cost;
    pacer->totals.in_program += cost;
}

static void follow_switches(struct pacer *pacer, uint64_t elapsed) {
    uint64_t records = pacer->switches->own_records - pacer->switches_before;
    pacer->switches_before += records;
    if (!is_allowed(pacer, pacer->switches))
        return;
    double rate = (double)records / 2 / (double)elapsed / fmax(pacer->busy_cpus, 1);
    double *known = &pacer->budget->switch_rate;
    *known += (rate - *known) * fmin((double)elapsed / BUSY_MEMORY, 1);
}

static void review_fine_clock(struct pacer *pacer, uint64_t now) {
    struct short_threads *threads = &pacer->short_threads;
    struct source *source = pacer->fine_clock->source;
    uint64_t period = short_threads_review(threads, now);
    uint64_t lasts = max_u64(FINE_PERIOD_LASTS, 10 * time_between_changes(pacer->fine_clock));
    if (!period) {
        source_close(source);
    } else if (threads->parents.count && now - pacer->fine_opened_at >= lasts) {
        sampler_reopen(pacer->sampler, source, period, &threads->parents);
        pacer->fine_opened_at = now;
    } else {
        return;
    }
    threads->parents.count = 0;
}

static double duty_of(const struct pacer *pacer, const struct paced *paced) {
    return follows_switches(pacer, paced) ? 1 / (double)pacer->switches->pace.one_in : 1;
}

// A window stands for itself and the gap after it. A gap's end falls on a pass, so it is moved by
// chance, which also keeps the windows out of step with the program.
static void end_window(struct pacer *pacer, struct paced *paced, uint64_t now) {
    uint64_t gap = (paced->pace.one_in - 1) * (now - paced->window_began);
    paced->is_in_gap = true;
    paced->gap_ends = now + gap - GAP_JITTER * 3 / 4 + hash_number(pacer->draws++) % GAP_JITTER;
}

// Returns whether it changed.
static bool choose_pace(struct pacer *pacer, struct paced *paced, uint64_t now,
                        uint64_t least_time_on) {
    if (paced->pace.spender)
        return pace_decide(&paced->pace, now, duty_of(pacer, paced), least_time_on);
    bool can_thin =
        paced->method == BY_PERIOD || time_between_changes(paced) < LONGEST_CLOCK_WINDOW;
    return pace_set(&paced->pace, can_thin ? pacer->overdraft.one_in : 1, now);
}

// Returns whether a window has begun or ended.
static bool review_windows(struct pacer *pacer, struct paced *paced, uint64_t now) {
    if (paced->pace.one_in > 1 && !paced->is_in_gap) {
        if (now - paced->window_began < max_u64(WINDOW, time_between_changes(paced)))
            return false;
        end_window(pacer, paced, now);
        return true;
    }
    if (paced->is_in_gap && now < paced->gap_ends)
        return false;
    bool has_begun = choose_pace(pacer, paced, now, 0) || paced->is_in_gap;
    paced->is_in_gap = false;
    paced->window_began = now;
    return has_begun;
}

static void review_source(struct pacer *pacer, struct paced *paced, uint64_t now,
                          struct run *notices) {
    struct pace *pace = &paced->pace;
    if (paced->method == BY_WINDOWS) {
        if (review_windows(pacer, paced, now) &&
            (paced == pacer->switches || paced == pacer->clock))
            run_append_number(notices,
                              paced == pacer->clock ? ENTRY_CLOCK_WINDOW : ENTRY_SWITCH_WINDOW, now,
                              paced->is_in_gap ? 0 : pace->one_in);
    } else if (choose_pace(pacer, paced, now, (uint64_t)(PERIOD_LASTS * duty_of(pacer, paced))) &&
               paced->method == BY_PERIOD) {
        source_set_period(paced->source, paced->source->attr.sample_period * pace->one_in);
    }
    paced->was_thinned |= pace->one_in > 1;
}

// In a storm, too many intervals come for each to have a stack, or a row of its own.
static bool is_storm(const struct pacer *pacer) {
    if (pacer->switch_samples)
        return pacer->switch_samples->pace.one_in > 1;
    const struct pace *pace = &pacer->switches->pace;
    double switches = pace->spender->spending * SECOND / (double)pace->cost / 2;
    return pace->one_in > 1 || switches > (pacer->in_storm ? STORM_SWITCHES / 2 : STORM_SWITCHES);
}

static void charge(struct pacer *pacer, struct paced *paced, uint64_t elapsed) {
    struct pace *pace = &paced->pace;
    if (paced->method == BY_STOPPING && pace->one_in > 1 && pacer->switches)
        pace->events += pacer->switches->uncharged / 2; // a thread leaves, and comes back
    if (is_allowed(pacer, paced))
        pace->time_on += elapsed;
    pacer->totals.in_program += paced->uncharged * source_program_cost(paced->source);
    if (pace->spender)
        spender_charge(pace->spender, paced->uncharged * pace->cost);
}

void pacer_review(struct pacer *pacer, uint64_t now, struct run *notices) {
    uint64_t elapsed = pacer->reviewed_at ? time_since(pacer->reviewed_at, now) : 0;
    pacer->reviewed_at = now;
    if (!elapsed)
        return;
    pthread_mutex_lock(&pacer->lock);
    follow_load(pacer, elapsed);
    if (pacer->switches)
        follow_switches(pacer, elapsed);
    charge_for_switching(pacer, elapsed);
    if (time_since(pacer->totals.time, now) >= PERIOD_LASTS)
        overdraft_review(&pacer->overdraft, read_totals(pacer, now));
    if (pacer->fine_clock)
        review_fine_clock(pacer, now);
    ARRAY_EACH(paced, &pacer->list)
        charge(pacer, paced, elapsed);
    ARRAY_EACH(paced, &pacer->list) {
        paced->uncharged = 0;
        if (paced->method != BY_NOTHING && pacer->is_sampling)
            review_source(pacer, paced, now, notices);
    }
    if (pacer->switches && pacer->in_storm != is_storm(pacer))
        run_append_number(notices, ENTRY_STORM, now, pacer->in_storm = !pacer->in_storm);
    if (pacer->is_sampling)
        enable_sources(pacer);
    pthread_mutex_unlock(&pacer->lock);
}

uint64_t pacer_program_cost(const struct pacer *pacer) {
    uint64_t cost = pacer->switching_cost;
    ARRAY_EACH(paced, &pacer->list)
        cost += paced->own_records * source_program_cost(paced->source);
    return cost;
}

uint64_t pacer_exits(const struct pacer *pacer) {
    return pacer->exits;
}

void pacer_list_thinned(const struct pacer *pacer, struct text *names) {
    ARRAY_EACH(paced, &pacer->list)
        if (paced->was_thinned)
            text_format(names, "%s%s", names->length ? ", " : "", paced->source->type->name);
}
