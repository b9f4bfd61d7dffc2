// Stalls: times when threads that ran well all stop, and then go on together.
#include "diagnose/pauses.h"
#include "diagnose/words.h"
#include "query/names.h"

#include <inttypes.h>
#include <string.h>

enum {
    THINGS_EXAMINED = 6,
    PAUSES_LISTED = 64,
    SHORTEST_UNEXPLAINED_MS = 100,
    SLICE_MS = 100,
};

#define LEAST_SHARE 0.03
#define EXPLAINS_LOCK 0.25 // of a lock's waits: then the lock gets no finding beside the stall
#define EXPLAINS_IDLING 0.7
#define REGULAR 0.15 // how far the steps between regular stalls may differ

// Sleeps in these are for a device or a file lock. Other sleeps may well be waits for work.
static const char *const io_calls[] = {"fsync", "fdatasync", "msync",     "pwrite",         "pread",
                                       "flock", "fcntl",     "fallocate", "sync_file_range"};

enum waited_for {
    FOR_LOCK,
    FOR_SIGNAL, // a condition, a semaphore or a bare futex: maybe for work
    FOR_IO,
};

struct stall {
    const struct interval *waits; // on one thing
    size_t wait_count;
    uint64_t waited;
    enum waited_for waited_for;
    pause_list pauses;
};

static uint64_t leaf_function(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    return catalog_frame(catalog, catalog_instruction(catalog, instruction)->frame)->function;
}

static bool is_io(const struct catalog *catalog, uint64_t stack) {
    const char *name = catalog_function(catalog, leaf_function(catalog, stack))->name;
    for (size_t i = 0; i < COUNT_OF(io_calls); i++)
        if (strstr(name, io_calls[i]))
            return true;
    return false;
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
            *survey->diagnosis->filter && wait->end % MILLISECONDS(SLICE_MS) == 0;
        bool has_lock = wait->wait_kind != WAIT_KIND_COUNT;
        if (is_cut_by_filter || (!has_lock && !is_io(survey->catalog, wait->stack)))
            continue;
        if (!has_lock)
            wait->lock =
                (struct location){wait->space, leaf_function(survey->catalog, wait->stack)};
        waits->items[kept++] = *wait;
    }
    waits->count = kept;
    ARRAY_SORT(waits, compare_by_thing);
    return NULL;
}

static uint64_t paused_time(const pause_list *pauses) {
    uint64_t time = 0;
    ARRAY_EACH(pause, pauses)
        time += pause->end - pause->start;
    return time;
}

static bool is_stall(const struct survey *survey, const struct stall *stall,
                     const struct pause *pause) {
    bool is_long = pause->end - pause->start >= MILLISECONDS(SHORTEST_UNEXPLAINED_MS);

    if (stall->waited_for == FOR_IO)
        return is_long;
    if (stall->waited_for == FOR_SIGNAL)
        return pause->cause.kind == CAUSE_RUNNER;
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
            ARRAY_FREE(&pause->threads);
    }
    stall->pauses.count = kept;
    if (preempted > (survey->range.to - survey->range.from) / 20)
        survey_note(survey,
                    "for %s, threads stood at a lock while another was kept off the CPU. The "
                    "machine has more threads to run than CPUs, which lengthens every wait.",
                    show_duration(preempted).text);
}

// The pause whose cause accounts for the most time.
static const struct pause *main_cause(const pause_list *pauses) {
    CLEANUP(map_deinit) struct map times = {0};
    const struct pause *best = pauses->items;
    uint64_t most = 0;
    ARRAY_EACH(pause, pauses) {
        if (pause->cause.kind != CAUSE_SLEEPER && pause->cause.kind != CAUSE_RUNNER)
            continue;
        uint64_t stack = pause->cause.stack;
        uint64_t time = map_insert(&times, stack, stack ? 0 : pause->cause.thread, NULL)->number +=
            pause->end - pause->start;
        best = time > most ? pause : best;
        most = max_u64(most, time);
    }
    return best;
}

// Pauses past those that can be listed share the last range.
static char *time_clause(const pause_list *pauses, bool with_queue) {
    AUTO_TEXT struct text clause = {0};
    size_t count = min_u64(pauses->count, PAUSES_LISTED);
    for (size_t i = 0; i < count; i++) {
        const struct pause *pause = &pauses->items[i];
        const struct pause *last = i + 1 == count ? &pauses->items[pauses->count - 1] : pause;
        uint64_t from = pause->start, to = last->end;
        if (with_queue) {
            from = min_u64(pause->first_wait, pause->cause.start ?: from);
            to = last->last_resumed;
        }
        text_format(&clause, "%s%" PRIu64 "ms..%" PRIu64 "ms", i ? "," : "TSTAMP IN (",
                    from / MILLISECONDS(1), to / MILLISECONDS(1) + 1);
    }
    text_add(&clause, ")");
    return text_take(&clause);
}

static char *thing_clause(const struct survey *survey, const struct stall *stall) {
    struct location thing = stall->waits->lock;
    if (stall->waited_for != FOR_IO)
        return location_clause(survey, thing);
    return format_string("LEAF == %" PRIu64 " && ASID == %" PRIu64, thing.address, thing.memory);
}

static void describe_rhythm(struct finding *finding, const pause_list *pauses) {
    AUTO_ARRAY number_list steps = {0};
    for (size_t i = 1; i < pauses->count; i++)
        ARRAY_PUSH(&steps, pauses->items[i].start - pauses->items[i - 1].start);
    ARRAY_SORT(&steps, compare_numbers);
    uint64_t usual = steps.count ? steps.items[steps.count / 2] : 0;
    size_t spared = steps.count / 10; // at either end
    bool is_regular =
        steps.count > 1 && (double)(steps.items[steps.count - 1 - spared] - steps.items[spared]) <=
                               2 * REGULAR * (double)usual;
    text_format(&finding->summary, " It %s %s into the run", steps.count ? "begins" : "happens",
                show_duration(pauses->items[0].start).text);
    if (is_regular)
        text_format(&finding->summary, ", and comes back every %s", show_duration(usual).text);
    else if (steps.count == 1)
        text_format(&finding->summary, ", and comes back after %s", show_duration(usual).text);
    else if (steps.count)
        text_format(&finding->summary, ", and comes back at uneven steps of %s to %s",
                    show_duration(steps.items[0]).text,
                    show_duration(steps.items[steps.count - 1]).text);
    text_add(&finding->summary, ".");
    finding_add_value(finding, "regular", TRUTH_VALUE(is_regular));
    finding_add_value(finding, "period", steps.count ? TIME_VALUE(usual) : NO_VALUE);
}

static void describe_pauses(const struct survey *survey, struct finding *finding,
                            const struct stall *stall) {
    static const char *const columns[] = {"start", "length", "threads", NULL};
    const pause_list *pauses = &stall->pauses;
    uint64_t threads = 0, longest = 0, mean = paused_time(pauses) / pauses->count;
    finding_begin_exhibit(finding, "stalls", "When", columns);
    ARRAY_EACH(pause, pauses) {
        threads = max_u64(threads, pause->threads.count);
        longest = max_u64(longest, pause->end - pause->start);
        if (pause < pauses->items + PAUSES_LISTED)
            FINDING_ADD_ROW(finding, TIME_VALUE(pause->start),
                            TIME_VALUE(pause->end - pause->start),
                            COUNT_VALUE(pause->threads.count));
    }
    AUTO_FREE char *subject = finding_subject(
        finding,
        stall->waited_for == FOR_IO ? "call" : wait_kind_names[stall->waits->wait_kind].label);
    text_format(&finding->summary, "%s stop together %s, for %s%s, waiting %s %s.",
                show_counted(threads, "thread").text,
                pauses->count == 1 ? "once" : show_counted(pauses->count, "time").text,
                pauses->count == 1 ? "" : "about ", show_duration(mean).text,
                stall->waited_for == FOR_IO ? "in" : "on", subject);
    describe_rhythm(finding, pauses);
    if (pauses->items[pauses->count - 1].end + MILLISECONDS(SHORTEST_PAUSE_MS) >= survey->range.to)
        text_add(&finding->summary, " They still waited as the recording ended.");
    finding_add_value(finding, "count", COUNT_VALUE(pauses->count));
    finding_add_value(finding, "first", TIME_VALUE(pauses->items[0].start));
    finding_add_value(finding, "mean", TIME_VALUE(mean));
    finding_add_value(finding, "longest", TIME_VALUE(longest));
    finding_add_value(finding, "threads", COUNT_VALUE(threads));
}

static struct error *runner_stack(const struct survey *survey, const pause_list *pauses,
                                  uint64_t thread, uint64_t *stack) {
    AUTO_FREE char *times = time_clause(pauses, false);
    AUTO_FREE char *clause = format_string("THREAD_UID == %" PRIu64 " && %s", thread, times);
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey,
                   (struct question){clause, {"STACK_ID"}, "cpu", 1, .ignores_filter = true},
                   &stacks));
    *stack = stacks.row_count ? key_or_zero(&stacks, 0, 0) : 0;
    return NULL;
}

static const char *advice_for(enum waited_for waited_for, enum cause_kind cause) {
    if (waited_for == FOR_IO)
        return "Take this I/O off the threads that serve: hand it to one thread through a queue, "
               "or spread it out so that the device is never swamped.";
    if (cause == CAUSE_SLEEPER)
        return "That thread seems to sleep while it holds the lock. Copy what it needs under the "
               "lock, let go, and only then sleep or do I/O.";
    if (cause == CAUSE_RUNNER)
        return "Do that work in small steps and let the others in between them, or do it on a copy "
               "while they go on.";
    return "Find who holds the lock at these times: `mobj report --timeline` shows every thread. "
           "The holder may be in a process that was not recorded, or the threads in a deadlock.";
}

static struct error *describe_cause(const struct survey *survey, struct finding *finding,
                                    const struct stall *stall, const struct pause *pause) {
    enum cause_kind kind = pause->cause.kind;
    text_add(&finding->advice, advice_for(stall->waited_for, kind));
    if (kind != CAUSE_SLEEPER && kind != CAUSE_RUNNER) {
        if (stall->waited_for != FOR_IO)
            text_add(&finding->summary,
                     " No recorded thread woke or ran just before they resumed.");
        finding_add_value(finding, "cause", NO_VALUE);
        return NULL;
    }
    uint64_t stack = pause->cause.stack;
    if (kind == CAUSE_RUNNER)
        TRY(runner_stack(survey, &stall->pauses, pause->cause.thread, &stack));
    const char *verb = kind == CAUSE_SLEEPER ? "slept" : "ran";
    AUTO_FREE char *thread = thread_phrase(survey, pause->cause.thread);
    AUTO_FREE char *place = code_phrase(survey->catalog, stack);
    text_format(&finding->summary, " Until just before they resumed, %s %s%s%s.", thread, verb,
                place ? " in " : "", place ?: "");
    finding_add_value(finding, "cause", text_value(copy_string(verb)));
    finding_add_value(finding, "cause_thread", ID_VALUE(pause->cause.thread));
    finding_add_value(finding, "cause_name", text_value(thread_name(survey, pause->cause.thread)));
    exhibit_stack(survey, finding, "cause_stack",
                  kind == CAUSE_SLEEPER ? "Where that thread slept" : "Where that thread ran",
                  stack);
    return NULL;
}

// Threads that mostly wait on a condition are a pool with little to do.
static bool idles_only_in_stalls(const struct survey *survey, const struct stall *stall,
                                 uint64_t lost) {
    return stall->pauses.count > 1 && (double)lost >= EXPLAINS_IDLING * (double)stall->waited &&
           paused_time(&stall->pauses) < (survey->range.to - survey->range.from) / 2;
}

static struct error *name_thing(struct survey *survey, struct finding *finding,
                                const struct stall *stall, uint64_t lost) {
    if (stall->waited_for == FOR_IO) {
        finding->object = name_of_row(survey->catalog, TABLE_FUNCTIONS, stall->waits->lock.address);
        return NULL;
    }
    TRY(survey_claim_lock(survey, finding, stall->waits->lock));
    // Without a free CPU, the queue that a sleeper leaves behind may never clear.
    bool leaves_queue =
        survey_is_overloaded(survey) && main_cause(&stall->pauses)->cause.kind == CAUSE_SLEEPER;
    if (!leaves_queue && (double)lost < EXPLAINS_LOCK * (double)stall->waited)
        survey->claims.count--;
    return NULL;
}

static struct error *report_stall(struct survey *survey, const struct stall *stall) {
    static const char *const metrics[] = {
        [FOR_LOCK] = "sync", [FOR_SIGNAL] = "idle", [FOR_IO] = "blocked"};
    const char *metric =
        metrics[stall->waits->wait_kind < WAIT_CONDITION ? FOR_LOCK : stall->waited_for];
    AUTO_FREE char *times = time_clause(&stall->pauses, true);
    AUTO_FREE char *thing = thing_clause(survey, stall);
    AUTO_FREE char *waits = format_string("%s && %s", times, thing);
    AUTO_TABLE struct table cost = {0};
    TRY(survey_ask(survey, (struct question){waits, .metrics = metric}, &cost));
    uint64_t lost = total(&cost, 0), stack;
    if (!wait_matters(survey, lost, LEAST_SHARE) ||
        (stall->waited_for == FOR_SIGNAL && !idles_only_in_stalls(survey, stall, lost)))
        return NULL;
    survey->waiting += stall->waited_for == FOR_LOCK ? 0 : (double)lost;
    const struct pause *cause = main_cause(&stall->pauses);
    AUTO_FREE char *with_cause =
        format_string("%s && (%s || THREAD_UID == %" PRIu64 ")", times, thing, cause->cause.thread);
    struct finding *finding =
        survey_add_finding(survey, FINDING_STALL, (double)lost,
                           cause->cause.kind == CAUSE_UNSEEN ? waits : with_cause);
    finding->report_options = copy_string("--by Function,Lock --metrics blocked,sync,cpu");
    TRY(name_thing(survey, finding, stall, lost));
    finding_add_value(finding, "waited", TIME_VALUE(lost));
    describe_pauses(survey, finding, stall);
    TRY(exhibit_code(survey, finding, "Where they wait", waits, metric, &stack));
    return describe_cause(survey, finding, stall, cause);
}

typedef ARRAY(struct stall) stall_list;

static void stall_list_deinit(stall_list *stalls) {
    ARRAY_EACH(stall, stalls)
        pause_list_deinit(&stall->pauses);
    ARRAY_FREE(stalls);
}

static void split_by_thing(const interval_list *waits, stall_list *stalls) {
    for (size_t at = 0; at < waits->count;) {
        const struct interval *first = &waits->items[at];
        struct stall stall = {first, .waited_for = first->wait_kind <= WAIT_WRITE_LOCK ? FOR_LOCK
                                                   : first->wait_kind == WAIT_KIND_COUNT
                                                       ? FOR_IO
                                                       : FOR_SIGNAL};
        for (;
             at < waits->count && !memcmp(&waits->items[at].lock, &first->lock, sizeof first->lock);
             at++) {
            stall.wait_count++;
            stall.waited += waits->items[at].end - waits->items[at].start;
        }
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
        if (stall->waited_for != FOR_IO)
            TRY(pauses_explain(survey, stall->waits, &stall->pauses));
        keep_stalls(survey, stall);
        if (stall->pauses.count)
            TRY(report_stall(survey, stall));
    }
    return NULL;
}
