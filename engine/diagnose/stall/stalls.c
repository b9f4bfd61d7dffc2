// Stalls: times when threads that ran well all stop, and then go on together.
#include "diagnose/stall/stalls.h"

#include "diagnose/code_places.h"
#include "diagnose/locations.h"
#include "diagnose/waiting/calls.h"
#include "labels/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    THINGS_EXAMINED = 6,
    SHORTEST_UNEXPLAINED_MS = 100,
    MANY_UNSEEN_ENDS = 8,
    SLICE_MS = 100,
    CONDITION_WORDS_BYTES = 8, // glibc's waiters sleep on two neighbouring words in turn
};

#define LEAST_SHARE 0.03
#define EXPLAINS_LOCK 0.25 // of a lock's waits: then the lock gets no finding beside the stall
#define EXPLAINS_IDLING 0.7

static uint64_t leaf_function(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    return catalog_frame(catalog, catalog_instruction(catalog, instruction)->frame)->function;
}

static int compare_by_thing(const void *left_item, const void *right_item) {
    const struct interval *left = left_item, *right = right_item;
    return THREE_WAY(left->wait_kind == WAIT_KIND_COUNT, right->wait_kind == WAIT_KIND_COUNT)
               ?: THREE_WAY(left->lock.memory, right->lock.memory)
               ?: THREE_WAY(left->lock.address, right->lock.address)
               ?: THREE_WAY(left->end, right->end);
}

// A sleep for I/O has no lock, so its process and its function stand for one.
static struct error *collect_waits(const struct survey *survey, interval_list *waits) {
    AUTO_FREE char *filter = survey_filter(
        survey, "KIND IN (KIND_WAIT,KIND_BLOCKED) && (!KNOWN(WAIT_KIND) ? WAIT_TIME >= 10ms : "
                "IS_WAIT && KNOWN(VADDR) && WAIT_TIME >= 1ms && "
                "!(WAIT_KIND IN (WAIT_SPIN_LOCK,WAIT_BARRIER,WAIT_JOIN)))");
    TRY(intervals_collect(survey, filter, waits));
    size_t kept = 0;
    ARRAY_EACH(wait, waits) {
        bool is_cut_by_filter =
            survey_is_filtered(survey) && wait->end % MILLISECONDS(SLICE_MS) == 0;
        bool has_lock = wait->wait_kind != WAIT_KIND_COUNT;
        if (is_cut_by_filter || (!has_lock && !sleeps_in_io(survey->catalog, wait->stack)))
            continue;
        wait->word = wait->lock.address;
        if (wait->wait_kind == WAIT_CONDITION)
            wait->lock.address &= -(uint64_t)CONDITION_WORDS_BYTES;
        if (!has_lock)
            wait->lock =
                (struct location){wait->space, leaf_function(survey->catalog, wait->stack)};
        waits->items[kept++] = *wait;
    }
    waits->count = kept;
    ARRAY_SORT(waits, compare_by_thing);
    return NULL;
}

static bool may_be_a_moving_queue(const struct pause *pause) {
    ARRAY_EACH(sleeper, &pause->seen_sleepers)
        if (pause->cause.kind == CAUSE_SLEEPER && *sleeper == pause->cause.thread)
            return false;
    return pause->unseen_ends >= MANY_UNSEEN_ENDS && pause->cause.kind != CAUSE_RUNNER;
}

static bool is_stall(const struct survey *survey, const struct stall *stall,
                     const struct pause *pause) {
    bool is_long = pause->end - pause->start >= MILLISECONDS(SHORTEST_UNEXPLAINED_MS);
    if (stall->waited_for == FOR_IO)
        return is_long;
    if (stall->waited_for == FOR_SIGNAL)
        return pause->cause.kind == CAUSE_RUNNER;
    if (may_be_a_moving_queue(pause))
        return false;
    if (pause->cause.kind == CAUSE_UNSEEN)
        return is_long && (!survey_is_overloaded(survey) ||
                           pause->end - pause->start >= 10 * MILLISECONDS(SHORTEST_UNEXPLAINED_MS));
    return pause->cause.kind == CAUSE_SLEEPER || pause->cause.kind == CAUSE_RUNNER;
}

static void keep_stalls(struct survey *survey, struct stall *stall) {
    size_t most_threads = 0, kept = 0;
    uint64_t preempted = 0;
    ARRAY_EACH(pause, &stall->pauses)
        if (is_stall(survey, stall, pause))
            most_threads = max_u64(most_threads, pause->threads.count);
    ARRAY_EACH(pause, &stall->pauses) {
        if (pause->cause.kind == CAUSE_PREEMPTED && stall->waited_for == FOR_LOCK)
            preempted += pause->end - pause->start;
        if (is_stall(survey, stall, pause) && 4 * pause->threads.count >= most_threads)
            stall->pauses.items[kept++] = *pause;
        else
            pause_deinit(pause);
    }
    stall->pauses.count = kept;
    if (preempted > (survey->range.to - survey->range.from) / 20)
        survey_note(survey,
                    "for %s, threads stood at a lock while another was kept off the CPU. The "
                    "machine has more threads to run than CPUs, which lengthens every wait.",
                    show_duration(preempted).text);
}

static char *thing_clause(const struct survey *survey, const struct stall *stall) {
    struct location thing = stall->waits->lock;
    AUTO_FREE char *words = format_string(" IN (0x%" PRIx64 ",0x%" PRIx64 ")", thing.address,
                                          thing.address + CONDITION_WORDS_BYTES / 2);
    if (stall->wait_kind == WAIT_CONDITION)
        return memory_clause(survey, thing.memory, words);
    if (stall->waited_for != FOR_IO)
        return location_clause(survey, thing);
    return format_string("LEAF == %" PRIu64 " && ASID == %" PRIu64, thing.address, thing.memory);
}

// Threads that mostly wait on a condition are a pool with little to do.
static bool idles_only_in_stalls(const struct survey *survey, const struct stall *stall,
                                 uint64_t lost) {
    return stall->pauses.count > 1 && (double)lost >= EXPLAINS_IDLING * (double)stall->waited &&
           paused_time(&stall->pauses) < (survey->range.to - survey->range.from) / 2;
}

// An unfair lock that is always contended lets one thread keep it for a while now and then. That
// thread waits for it like the others, and most of the waiting lies outside those times.
static struct error *is_only_unfair(const struct survey *survey, const struct stall *stall,
                                    const char *thing, uint64_t lost, bool *is_unfair) {
    const struct pause *pause = main_cause(&stall->pauses);
    *is_unfair = false;
    if (stall->waited_for != FOR_LOCK || pause->cause.kind != CAUSE_RUNNER)
        return NULL;
    AUTO_FREE char *is_runner = format_string("THREAD_UID == %" PRIu64, pause->cause.thread);
    AUTO_TABLE struct table waits = {0};
    TRY(survey_ask(survey, (struct question){thing, {is_runner}, "sync,threads"}, &waits));
    uint64_t own = 0, all = total(&waits, 0);
    for (size_t row = 0; row < waits.row_count; row++)
        own += key_or_zero(&waits, row, 0) * cell(&waits, row, 0);
    *is_unfair = lost < all / 2 && own * total(&waits, 1) >= all / 2;
    return NULL;
}

static struct error *name_thing(struct survey *survey, struct finding *finding,
                                const struct stall *stall, uint64_t lost) {
    if (stall->waited_for == FOR_IO) {
        finding->object = name_of_row(survey->catalog, TABLE_FUNCTIONS, stall->waits->lock.address);
        return NULL;
    }
    // Without a free CPU, the queue that a sleeper leaves behind may never clear.
    bool leaves_queue =
        survey_is_overloaded(survey) && main_cause(&stall->pauses)->cause.kind == CAUSE_SLEEPER;
    struct location word = {stall->waits->lock.memory, stall->waits->word};
    AUTO_FREE char *thing = thing_clause(survey, stall);
    AUTO_TABLE struct table waits = {0};
    TRY(survey_ask(survey, (struct question){thing, .metrics = "sync,idle"}, &waits));
    if (!leaves_queue &&
        (double)lost < EXPLAINS_LOCK * (double)(total(&waits, 0) + total(&waits, 1)))
        return name_lock(survey, finding, word);
    return survey_claim_lock(survey, finding, word);
}

static struct error *report_stall(struct survey *survey, const struct stall *stall) {
    static const char *const metrics[] = {
        [FOR_LOCK] = "sync", [FOR_SIGNAL] = "idle", [FOR_IO] = "blocked"};
    const char *metric =
        metrics[wait_kind_is(stall->wait_kind, WAITS_IN_SYNC) ? FOR_LOCK : stall->waited_for];
    AUTO_FREE char *times = time_clause(&stall->pauses, true);
    AUTO_FREE char *thing = thing_clause(survey, stall);
    AUTO_FREE char *waits = format_string("%s && %s", times, thing);
    AUTO_TABLE struct table cost = {0};
    TRY(survey_ask(survey,
                   (struct question){waits, {wait_kind_filter(WAITS_ON_LOCK)}, "sync,idle,blocked"},
                   &cost));
    uint64_t lost =
        stall->waited_for == FOR_IO ? total(&cost, 2) : total(&cost, 0) + total(&cost, 1);
    uint64_t counted = 0, stack; // in the survey's `waiting`
    for (size_t row = 0; row < cost.row_count && stall->waited_for != FOR_IO; row++)
        counted += key_or_zero(&cost, row, 0) * cell(&cost, row, 0);
    bool is_unfair;
    TRY(is_only_unfair(survey, stall, thing, lost, &is_unfair));
    if (is_unfair || !wait_matters(survey, lost, LEAST_SHARE) ||
        (stall->waited_for == FOR_SIGNAL && !idles_only_in_stalls(survey, stall, lost)))
        return NULL;
    survey->waiting += (double)(lost - counted);
    const struct pause *cause = main_cause(&stall->pauses);
    AUTO_FREE char *with_cause =
        format_string("%s && (%s || THREAD_UID == %" PRIu64 ")", times, thing, cause->cause.thread);
    struct finding *finding = survey_add_finding(
        survey, &stall_kind, (double)lost, cause->cause.kind == CAUSE_UNSEEN ? waits : with_cause);
    finding->report_options = copy_string("--by Function,Lock --metrics blocked,sync,cpu");
    TRY(name_thing(survey, finding, stall, lost));
    finding_add_value(finding, "waited", TIME_VALUE(lost));
    TRY(exhibit_code(survey, finding, "Where they wait", waits, metric, &stack));
    return describe_stall(survey, finding, stall);
}

typedef ARRAY(struct stall) stall_list;

static void stall_list_deinit(stall_list *stalls) {
    ARRAY_EACH(stall, stalls)
        pause_list_deinit(&stall->pauses);
    ARRAY_FREE(stalls);
}

static enum waited_for what_it_is_for(enum wait_kind kind) {
    return wait_kind_is(kind, WAITS_ON_LOCK) ? FOR_LOCK
           : kind == WAIT_KIND_COUNT         ? FOR_IO
                                             : FOR_SIGNAL;
}

// The kind with the most time. A bare futex is a wait whose kind could not be told.
static enum wait_kind kind_of_thing(const struct stall *stall) {
    uint64_t times[WAIT_KIND_COUNT + 1] = {0};
    EACH(wait, stall->waits, stall->wait_count)
        if (wait->wait_kind != WAIT_FUTEX)
            times[min_u64(wait->wait_kind, WAIT_KIND_COUNT)] += wait->end - wait->start;
    size_t most = WAIT_FUTEX;
    for (size_t kind = 0; kind < COUNT_OF(times); kind++)
        most = times[kind] > times[most] ? kind : most;
    return (enum wait_kind)most;
}

static void split_by_thing(const interval_list *waits, stall_list *stalls) {
    for (size_t at = 0; at < waits->count;) {
        const struct interval *first = &waits->items[at];
        struct stall stall = {first};
        for (;
             at < waits->count && !memcmp(&waits->items[at].lock, &first->lock, sizeof first->lock);
             at++) {
            stall.wait_count++;
            stall.waited += waits->items[at].end - waits->items[at].start;
        }
        stall.wait_kind = kind_of_thing(&stall);
        stall.waited_for = what_it_is_for(stall.wait_kind);
        pauses_find(stall.waits, stall.wait_count, &stall.pauses);
        if (stall.pauses.count > (stall.waited_for == FOR_SIGNAL))
            ARRAY_PUSH(stalls, stall);
        else
            pause_list_deinit(&stall.pauses);
    }
}

static int compare_stalls(const void *left_item, const void *right_item) {
    const struct stall *left = left_item, *right = right_item;
    return THREE_WAY(left->waited_for == FOR_SIGNAL, right->waited_for == FOR_SIGNAL)
               ?: THREE_WAY(right->waited, left->waited) ?: THREE_WAY(left->waits, right->waits);
}

struct error *find_stalls(struct survey *survey) {
    if (!survey->sync && !survey->idle && !survey->blocked)
        return NULL;
    AUTO_ARRAY interval_list waits = {0};
    TRY(collect_waits(survey, &waits));
    CLEANUP(stall_list_deinit) stall_list stalls = {0};
    split_by_thing(&waits, &stalls);
    ARRAY_SORT(&stalls, compare_stalls);
    for (size_t i = 0; i < stalls.count && i < THINGS_EXAMINED; i++) {
        struct stall *stall = &stalls.items[i];
        if (survey_is_claimed(survey, stall->waits->lock))
            continue;
        if (stall->waited_for != FOR_IO) {
            TRY(pauses_explain(survey, stall->waits, &stall->pauses));
            AUTO_FREE char *thing = thing_clause(survey, stall);
            TRY(pauses_read_causes(survey, thing, &stall->pauses));
        }
        keep_stalls(survey, stall);
        if (stall->pauses.count)
            TRY(report_stall(survey, stall));
    }
    return NULL;
}
