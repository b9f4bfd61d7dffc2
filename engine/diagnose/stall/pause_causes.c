// What the other threads did during a pause: slept, ran, or were kept off the CPU.
#include "diagnose/locations.h"
#include "diagnose/stall/pauses.h"
#include "query/run/scan.h"
#include "store/facts.h"

#include <inttypes.h>
#include <string.h>

enum {
    SAMPLES_OF_A_BUSY_LOCK = 2,
    LONG_MS = 100,
    LONG_RUN_MS = 40, // of CPU time: this explains a pause however long it was preempted
};

#define LEAST_COVER 0.6    // of a pause, by the interval that explains it
#define LAST_PART 0.3      // of a pause, in which its cause must end
#define LEAST_RUNNING 0.25 // of a pause
#define LEAST_BLAME 0.25   // of the sleep at a place, that must coincide with pauses

static double length_of(const struct pause *pause) {
    return (double)(pause->end - pause->start);
}

static bool holds_up(const struct pause *pause, uint64_t thread) {
    return pause->threads.count && bsearch(&thread, pause->threads.items, pause->threads.count,
                                           sizeof thread, compare_numbers);
}

static bool is_in_last_part(const struct pause *pause, uint64_t time) {
    return time >= pause->end || (double)(pause->end - time) <= LAST_PART * length_of(pause);
}

static bool covers(const struct interval *interval, const struct pause *pause) {
    uint64_t from = max_u64(interval->start, pause->start), to = min_u64(interval->end, pause->end);
    if (to <= from || holds_up(pause, interval->thread))
        return false;
    // Waiters that are slow to wake can join two pauses into one.
    bool ends_it = to - from >= MILLISECONDS(LONG_MS) && pause->end - to <= MILLISECONDS(2);
    return ends_it || (double)(to - from) >= LEAST_COVER * length_of(pause);
}

// Sleeps are told apart by their stack, or without one by their thread.
static struct map_entry *place_of(struct map *places, uint64_t stack, uint64_t thread) {
    return map_insert(places, stack, stack ? 0 : thread, NULL);
}

// Of the sleepers that fit, the one that sleeps least at other times.
static void explain_by_interval(struct pause *pause, const struct interval *first,
                                const struct interval *end, uint64_t slack, struct map *slept) {
    const struct interval *sleeper = NULL, *preempted = NULL;
    uint64_t least = UINT64_MAX;
    for (const struct interval *other = first; other < end && other->end <= pause->end + slack;
         other++) {
        if (!covers(other, pause))
            continue;
        uint64_t time = place_of(slept, other->stack, other->thread)->number;
        if (other->kind == KIND_PREEMPTED) {
            preempted = other;
            continue;
        }
        if (other->stack)
            ARRAY_PUSH(&pause->seen_sleepers, other->thread);
        if (time < least) {
            sleeper = other;
            least = time;
        }
    }
    const struct interval *cause =
        preempted && (!sleeper || preempted->end > sleeper->end) ? preempted : sleeper;
    if (!cause)
        return;
    pause->cause.kind = cause == sleeper ? CAUSE_SLEEPER : CAUSE_PREEMPTED;
    pause->cause.thread = cause->thread;
    pause->cause.stack = cause->stack;
    pause->cause.start = cause->start;
}

// With many threads, some routine sleep always happens to fit.
static void acquit_routine_sleeps(pause_list *pauses, struct map *slept) {
    CLEANUP(map_deinit) struct map blamed = {0};
    ARRAY_EACH(pause, pauses)
        if (pause->cause.kind == CAUSE_SLEEPER)
            place_of(&blamed, pause->cause.stack, pause->cause.thread)->number +=
                pause->end - pause->start;
    ARRAY_EACH(pause, pauses) {
        if (pause->cause.kind != CAUSE_SLEEPER)
            continue;
        double blame =
            fraction((double)place_of(&blamed, pause->cause.stack, pause->cause.thread)->number,
                     (double)place_of(slept, pause->cause.stack, pause->cause.thread)->number);
        bool fits_both_ends = length_of(pause) >= (double)MILLISECONDS(LONG_MS) &&
                              (double)(pause->end - pause->cause.start) <= 1.25 * length_of(pause);
        if (blame < (fits_both_ends ? LEAST_BLAME / 3 : LEAST_BLAME))
            pause->cause.kind = CAUSE_UNSEEN;
    }
}

static struct error *explain_by_intervals(const struct survey *survey, const char *scope,
                                          pause_list *pauses) {
    AUTO_FREE char *filter = format_string(
        "%s && WAIT_TIME >= %dms && %s", kind_filter(KINDS_OFF_CPU), SHORTEST_PAUSE_MS / 2, scope);
    AUTO_ARRAY interval_list others = {0};
    TRY(intervals_collect(survey, filter, &others));
    if (!others.count)
        return NULL;
    CLEANUP(map_deinit) struct map slept = {0};
    bool has_stacks = survey_has(survey, COLUMN_STACK);
    ARRAY_EACH(other, &others) {
        if (other->kind != KIND_BLOCKED)
            continue;
        place_of(&slept, other->stack, other->thread)->number += other->end - other->start;
        struct pause *pause = has_stacks && !other->stack ? pause_at(pauses, other->end) : NULL;
        if (pause)
            pause->unseen_ends++;
    }
    bool is_polled =
        strcmp(fact_text(survey->catalog, survey->request->experiment, FACT_STATES) ?: "",
               "polling") == 0;
    const struct interval *first = others.items, *end = first ? first + others.count : NULL;
    ARRAY_EACH(pause, pauses) {
        while (first < end && !is_in_last_part(pause, first->end))
            first++;
        explain_by_interval(pause, first, end, MILLISECONDS(is_polled ? 50 : 1), &slept);
    }
    acquit_routine_sleeps(pauses, &slept);
    return NULL;
}

struct running {           // by pause and thread
    struct map time, late; // `late` has those that ran in the last part
    struct map at_lock;    // samples, by pause alone
};

static void running_deinit(struct running *running) {
    map_deinit(&running->time);
    map_deinit(&running->late);
    map_deinit(&running->at_lock);
}

static struct error *tally_running(const struct survey *survey, const char *scope,
                                   struct location lock, const pause_list *pauses,
                                   struct running *running) {
    AUTO_FREE char *filter =
        format_string("KIND == KIND_CLOCK && TSTAMP IN (%" PRIu64 "..%" PRIu64 ") && %s",
                      pauses->items[0].start, pauses->items[pauses->count - 1].end, scope);
    AUTO_FREE char *at_lock =
        format_string("BACKING_ADDR == %" PRIu64 " && !IS_SPIN", lock.address);
    const char *const columns[] = {"TSTAMP", "THREAD_UID", "PERIOD", at_lock};
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(survey->analysis, &(struct scan_request){filter, columns, COUNT_OF(columns)},
                  &scan));
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        for (size_t row = 0; row < batch.rows; row++) {
            uint64_t time = batch.columns[0].values[row], thread = batch.columns[1].values[row];
            const struct pause *pause = pause_at(pauses, time);
            if (!pause || holds_up(pause, thread))
                continue;
            uint64_t index = (uint64_t)(pause - pauses->items);
            map_insert(&running->time, index, thread, NULL)->number += batch.columns[2].values[row];
            map_insert(&running->at_lock, index, 0, NULL)->number += batch.columns[3].values[row];
            if (is_in_last_part(pause, time))
                map_insert(&running->late, index, thread, NULL);
        }
    } while (batch.rows);
    return NULL;
}

static struct error *explain_by_samples(const struct survey *survey, const char *scope,
                                        struct location lock, pause_list *pauses) {
    CLEANUP(running_deinit) struct running running = {0};
    TRY(tally_running(survey, scope, lock, pauses, &running));
    AUTO_FREE uint64_t *most = allocate(pauses->count, sizeof *most);
    for (struct map_entry *ran = NULL; (ran = map_next(&running.time, ran));) {
        struct pause *pause = &pauses->items[ran->key];
        if (pause->cause.kind != CAUSE_UNSEEN && pause->cause.kind != CAUSE_RUNNER)
            continue;
        if (map_find(&running.at_lock, ran->key, 0)->number >= SAMPLES_OF_A_BUSY_LOCK) {
            pause->cause.kind = CAUSE_BUSY_LOCK;
        } else if (ran->number > max_u64(most[ran->key], MILLISECONDS(SHORTEST_PAUSE_MS) / 2) &&
                   ((double)ran->number >= LEAST_RUNNING * length_of(pause) ||
                    (survey_is_overloaded(survey) && ran->number >= MILLISECONDS(LONG_RUN_MS))) &&
                   map_find(&running.late, ran->key, ran->subkey)) {
            most[ran->key] = ran->number;
            pause->cause.kind = CAUSE_RUNNER;
            pause->cause.thread = ran->subkey;
            pause->cause.stack = 0;
            pause->cause.start = pause->start;
        }
    }
    return NULL;
}

struct error *pauses_explain(const struct survey *survey, const struct interval *wait,
                             pause_list *pauses) {
    AUTO_FREE char *scope =
        !wait->space ? copy_string("TRUE")
        : memory_is_private(survey, wait->lock.memory)
            ? format_string("ASID == %" PRIu64, wait->space)
            : format_string("EXPID == %" PRIu64,
                            catalog_space(survey->catalog, wait->space)->experiment);
    TRY(explain_by_intervals(survey, scope, pauses));
    return explain_by_samples(survey, scope, wait->lock, pauses);
}

const struct pause *main_cause(const pause_list *pauses) {
    CLEANUP(map_deinit) struct map times = {0};
    const struct pause *best = pauses->items;
    uint64_t most = 0;
    ARRAY_EACH(pause, pauses) {
        if (pause->cause.kind != CAUSE_SLEEPER && pause->cause.kind != CAUSE_RUNNER)
            continue;
        uint64_t time = place_of(&times, pause->cause.stack, pause->cause.thread)->number +=
            pause->end - pause->start;
        best = time > most ? pause : best;
        most = max_u64(most, time);
    }
    return best;
}
