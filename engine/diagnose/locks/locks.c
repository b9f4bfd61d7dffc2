// Lock contention: threads that sleep until another lets go.
#include "diagnose/code_places.h"
#include "diagnose/library_advice.h"
#include "diagnose/locations.h"
#include "diagnose/locks/evidence.h"
#include "diagnose/locks/holder_words.h"
#include "diagnose/waiting/deadlock.h"
#include "diagnose/words.h"
#include "runtimes/runtimes.h"

#include <inttypes.h>

enum {
    LOCKS_READ = 64,
    MANY_WAITS = 10,
};

#define LEAST_SHARE 0.03
#define LEAST_SHARE_OF_ONE_WAIT 0.2
#define LEAST_SHARE_OF_MANY_LOCKS 0.1
#define LEAST_AWAKE 0.8
#define LEAST_FROM_WAITERS 0.7 // of the wake-ups

enum {
    SYNC,
    WAITS,
    LONGEST,
    THREADS
};

#define METRICS "sync,waits,longest,threads"
#define KIND_OF_LOCK "WAIT_KIND == WAIT_WRITE_LOCK ? WAIT_READ_LOCK : WAIT_KIND"

struct cost {
    uint64_t sync, waits, longest, threads;
    bool is_polled;
};

struct lock {
    struct location location;
    enum wait_kind kind;
    char *address; // a clause for every event there
    char *kinds;   // for the kinds of wait that are this lock's
    char *waits;   // for both
    struct cost cost;
    uint64_t uncounted; // the part of its `sync` that the survey's `waiting` lacks
};

static const char *const nouns[] = {
    [WAIT_MUTEX] = "mutex",         [WAIT_READ_LOCK] = "read-write lock",
    [WAIT_SPIN_LOCK] = "spin lock", [WAIT_SEMAPHORE] = "semaphore",
    [WAIT_FUTEX] = "futex",
};

// Threads sleep on a semaphore or a bare futex to wait for work too. At a lock they take turns: one
// of them is awake, and runs about as long as each of the others waits; and they wake one another.
static struct error *is_used_as_lock(const struct survey *survey, const struct lock *lock,
                                     bool *is_lock) {
    *is_lock = false;
    if (lock->cost.threads < 2 || lock->cost.waits < MANY_WAITS)
        return NULL;
    AUTO_TABLE struct table waiters = {0};
    TRY(survey_ask(survey, (struct question){lock->waits, {"THREAD_UID"}, "sync"}, &waiters));
    AUTO_TEXT struct text theirs = {0};
    for (size_t i = 0; i < waiters.row_count; i++)
        if (cell(&waiters, i, 0))
            text_format(&theirs, "%s%" PRIu64, theirs.length ? "," : "THREAD_UID IN (",
                        key_or_zero(&waiters, i, 0));
    text_add(&theirs, ")");
    AUTO_TABLE struct table work = {0};
    TRY(survey_ask(survey, (struct question){theirs.bytes, .metrics = "cpu,preempted"}, &work));
    double each_waits = (double)lock->cost.sync / (double)lock->cost.threads;
    AUTO_TABLE struct table wakes = {0};
    TRY(survey_ask(survey, (struct question){lock->address, {theirs.bytes}, "wakes"}, &wakes));
    uint64_t by_waiters = 0;
    for (size_t row = 0; row < wakes.row_count; row++)
        by_waiters += key_or_zero(&wakes, row, 0) * cell(&wakes, row, 0);
    *is_lock = (double)(total(&work, 0) + total(&work, 1)) >= LEAST_AWAKE * each_waits &&
               (double)by_waiters >= LEAST_FROM_WAITERS * (double)total(&wakes, 0);
    return NULL;
}

// Polls tell how long goroutines waited, but not how many did or how often.
static struct error *check_if_polled(const struct survey *survey, const char *clause,
                                     struct cost *cost) {
    if (!summary_may_have_bits(
            experiment_column(analysis_experiment(survey->analysis), COLUMN_FLAGS), FLAG_POLLED))
        return NULL;
    AUTO_FREE char *polled = format_string("IS_POLLED && %s", clause);
    AUTO_TABLE struct table waits = {0};
    TRY(survey_ask(survey, (struct question){polled, .metrics = "sync"}, &waits));
    cost->is_polled = total(&waits, 0);
    return NULL;
}

static void describe_waits(struct finding *finding, struct cost cost, const char *subject,
                           const char *place) {
    if (cost.is_polled)
        text_format(&finding->summary,
                    "Goroutines waited about %s for %s%s%s. That counts no more of them at a time "
                    "than there are CPUs.",
                    show_duration(cost.sync).text, subject, place ? ", most of it in " : "",
                    place ?: "");
    else
        text_format(&finding->summary, "%s waited %s for %s, in %s of up to %s%s%s.",
                    show_counted(cost.threads, "thread").text, show_duration(cost.sync).text,
                    subject, show_counted(cost.waits, "wait").text,
                    show_duration(cost.longest).text, place ? ", most of it in " : "", place ?: "");
    finding_add_value(finding, "sync", TIME_VALUE(cost.sync));
    finding_add_value(finding, "waits", COUNT_VALUE(cost.waits));
    finding_add_value(finding, "longest", TIME_VALUE(cost.longest));
    finding_add_value(finding, "threads", COUNT_VALUE(cost.threads));
    finding->report_options = copy_string("--by Lock,Function --metrics sync,waits,longest");
}

static void advise(const struct survey *survey, struct finding *finding, enum wait_kind kind,
                   struct cost cost, uint64_t stack) {
    AUTO_CODE_PLACE struct code_place place = code_place_of(survey->catalog, stack);
    struct text *advice = &finding->advice;
    if (place.library_call && !place.calls_wrapper &&
        !STARTS_WITH_ANY(place.library_call, "pthread_", "_", "sem_"))
        text_format(advice,
                    "The lock is inside %s, not in your code. Call it less often, or use a form of "
                    "it that keeps its state in each thread.",
                    place.library_call);
    else if (!cost.is_polled && cost.sync / max_u64(cost.waits, 1) >= MILLISECONDS(1))
        text_add(advice,
                 "Hold the lock for less: move computation and I/O out of the critical "
                 "section, or give each thread or each part of the data a lock of its own.");
    else if (!add_runtime_advice(survey->catalog, stack, &(struct advice_request){REMEDY_BUSY_LOCK},
                                 advice))
        text_add(advice, ADVICE_FOR_A_BUSY_LOCK);
    if (kind == WAIT_SEMAPHORE || kind == WAIT_FUTEX)
        text_format(advice, " If the threads wait on this %s for work, they are only idle.",
                    nouns[kind]);
}

static struct error *describe_hang(const struct survey *survey, struct finding *finding,
                                   const char *clause) {
    AUTO_FREE char *is_hung = hung_clause(survey);
    AUTO_FREE char *at_end = format_string("%s && %s", clause, is_hung);
    AUTO_TABLE struct table hung = {0};
    TRY(survey_ask(survey, (struct question){at_end, .metrics = "sync,threads"}, &hung));
    finding_add_value(finding, "waiting_at_end", COUNT_VALUE(total(&hung, 1)));
    if (total(&hung, 1))
        text_format(&finding->summary, " %s still waited when the recording ended: a deadlock?",
                    show_counted(total(&hung, 1), "thread").text);
    return NULL;
}

static struct error *add_lock(struct survey *survey, const struct lock *lock) {
    AUTO_TABLE struct table traffic = {0};
    TRY(survey_ask(survey, (struct question){lock->address, .metrics = "cpu,sync"}, &traffic));
    uint64_t sync = lock->cost.sync, cpu = total(&traffic, 0), stack;
    bool is_address_reused = total(&traffic, 1) != sync;
    AUTO_FREE char *clause =
        is_address_reused ? format_string("%s && (!IS_WAIT || %s)", lock->address, lock->kinds)
                          : copy_string(lock->address);
    survey->waiting += (double)lock->uncounted;
    struct finding *finding =
        survey_add_finding(survey, &lock_contention_kind, (double)(sync + cpu), clause);
    TRY(survey_claim_lock(survey, finding, lock->location));
    const char *noun = nouns[lock->kind];
    AUTO_FREE char *name = finding_subject(finding, noun);
    AUTO_FREE char *subject =
        name[0] == '`' ? format_string("the %s %s", noun, name) : copy_string(name);
    AUTO_HOLDERS struct holders holders = {0};
    TRY(holders_find(survey, lock->address, lock->waits, sync, &holders));
    lead_with_holder(survey, finding, subject, &holders, sync);
    TRY(exhibit_code(survey, finding, "Where they wait", clause, "sync", &stack));
    AUTO_FREE char *place = code_phrase(survey->catalog, stack);
    describe_waits(finding, lock->cost, holders.lead ? "it" : subject, place);
    finding_add_value(finding, "cpu", TIME_VALUE(cpu));
    if (cpu >= sync / 50 && cpu)
        text_format(&finding->summary, " Taking and releasing it costs %s of CPU time besides.",
                    show_duration(cpu).text);
    if (!advise_on_library(survey, finding, stack) &&
        !advise_holder(survey, finding, &holders, sync))
        advise(survey, finding, lock->kind, lock->cost, stack);
    return describe_hang(survey, finding, clause);
}

static void lock_deinit(struct lock *lock) {
    free(lock->address);
    free(lock->kinds);
    free(lock->waits);
}

// A wait whose stack was not read well shows as a bare futex, or as a thread's start. It is the
// lock's all the same.
static struct error *measure_lock(const struct survey *survey, struct lock *lock) {
    lock->address = location_clause(survey, lock->location);
    lock->kinds =
        format_string("WAIT_KIND IN (%s%s,WAIT_FUTEX)", wait_kind_names[lock->kind].constant,
                      lock->kind == WAIT_READ_LOCK ? ",WAIT_WRITE_LOCK" : "");
    lock->waits = format_string("%s && IS_WAIT && %s", lock->address, lock->kinds);
    AUTO_FREE char *is_counted =
        format_string("%s && %s", wait_kind_filter(WAITS_ON_LOCK), survey->own_waits);
    AUTO_TABLE struct table parts = {0};
    TRY(survey_ask(survey, (struct question){lock->waits, {is_counted}, METRICS}, &parts));
    lock->cost = (struct cost){total(&parts, SYNC), total(&parts, WAITS), total(&parts, LONGEST),
                               total(&parts, THREADS)};
    for (size_t row = 0; row < parts.row_count; row++)
        lock->uncounted += key_or_zero(&parts, row, 0) ? 0 : cell(&parts, row, SYNC);
    return check_if_polled(survey, lock->waits, &lock->cost);
}

static struct error *judge_lock(struct survey *survey, struct location location,
                                enum wait_kind kind) {
    CLEANUP(lock_deinit) struct lock lock = {location, kind};
    TRY(measure_lock(survey, &lock));
    uint64_t telling;
    TRY(telling_waits(survey, lock.waits, &telling));
    bool is_finding =
        wait_matters(survey, telling, lock.cost.waits == 1 ? LEAST_SHARE_OF_ONE_WAIT : LEAST_SHARE);
    if (is_finding && !wait_kind_is(kind, WAITS_ON_LOCK))
        TRY(is_used_as_lock(survey, &lock, &is_finding));
    return is_finding ? add_lock(survey, &lock) : NULL;
}

// One address may hold a mutex, and a semaphore later.
static struct error *judge_address(struct survey *survey, struct location location) {
    AUTO_FREE char *address = location_clause(survey, location);
    AUTO_FREE char *sleeps =
        format_string("%s && IS_WAIT && %s", address, wait_kind_filter(WAITS_IN_TURN));
    AUTO_TABLE struct table kinds = {0};
    TRY(survey_ask(survey, (struct question){sleeps, {KIND_OF_LOCK}, "sync"}, &kinds));
    for (size_t row = 0; row < kinds.row_count && !survey_is_claimed(survey, location); row++) {
        enum wait_kind kind = (enum wait_kind)key_or_zero(&kinds, row, 0);
        if (kind != WAIT_FUTEX || kinds.row_count == 1)
            TRY(judge_lock(survey, location, kind));
    }
    return NULL;
}

// Many locks may each cost little, and much together: those of a table's buckets, say.
static struct error *find_many_locks(struct survey *survey) {
    AUTO_TEXT struct text others = {0};
    text_format(&others, "%s && %s", wait_kind_filter(WAITS_ON_LOCK), survey->own_waits);
    ARRAY_EACH(claim, &survey->claims)
        text_format(&others, " && !(KNOWN(VADDR) && VADDR == 0x%" PRIx64 ")",
                    claim->virtual_address);
    AUTO_TABLE struct table sites = {0};
    TRY(survey_ask(survey, (struct question){others.bytes, {"INSTRUCTION"}, METRICS, 2}, &sites));
    for (size_t row = 0; row < sites.row_count; row++) {
        struct cost cost = {cell(&sites, row, SYNC), cell(&sites, row, WAITS),
                            cell(&sites, row, LONGEST), cell(&sites, row, THREADS)};
        if (cost.waits < 2 * cost.threads + MANY_WAITS ||
            !wait_matters(survey, cost.sync, LEAST_SHARE_OF_MANY_LOCKS))
            continue;
        AUTO_FREE char *clause = sites.rows[row].keys[0].known
                                     ? format_string("INSTRUCTION == %" PRIu64 " && %s",
                                                     key_or_zero(&sites, row, 0), others.bytes)
                                     : format_string("!KNOWN(INSTRUCTION) && %s", others.bytes);
        uint64_t telling;
        TRY(telling_waits(survey, clause, &telling));
        if (!wait_matters(survey, telling, LEAST_SHARE_OF_MANY_LOCKS))
            continue;
        TRY(check_if_polled(survey, clause, &cost));
        AUTO_TABLE struct table locks = {0};
        TRY(survey_ask(survey, (struct question){clause, {"VADDR"}, "sync", 1}, &locks));
        struct finding *finding =
            survey_add_finding(survey, &lock_contention_kind, (double)cost.sync, clause);
        AUTO_FREE char *causes = NULL;
        TRY(causes_clause(survey, clause, "sync", &causes));
        AUTO_HOLDERS struct holders holders = {0};
        TRY(holders_find(survey, causes, clause, cost.sync, &holders));
        lead_with_holder(survey, finding, "one of several locks", &holders, cost.sync);
        uint64_t stack;
        TRY(exhibit_code(survey, finding, "Where they wait", clause, "sync", &stack));
        AUTO_FREE char *place = code_phrase(survey->catalog, stack);
        describe_waits(finding, cost,
                       locks.groups > 1 ? show_counted(locks.groups, "lock").text : "a lock",
                       place);
        finding_add_value(finding, "locks", COUNT_VALUE(locks.groups));
        if (!advise_on_library(survey, finding, stack) &&
            !advise_holder(survey, finding, &holders, cost.sync))
            advise(survey, finding, WAIT_MUTEX, cost, stack);
    }
    return NULL;
}

struct error *find_lock_contention(struct survey *survey) {
    if (!survey->sync)
        return NULL;
    AUTO_FREE char *sleeps =
        format_string("%s && %s", wait_kind_filter(WAITS_IN_TURN), survey->own_waits);
    AUTO_TABLE struct table locks = {0};
    TRY(survey_ask(
        survey, (struct question){sleeps, {survey->memory_key, "BACKING_ADDR"}, "sync", LOCKS_READ},
        &locks));
    size_t most = survey->diagnosis->findings.count + FINDINGS_PER_KIND;
    for (size_t row = 0; row < locks.row_count && survey->diagnosis->findings.count < most; row++)
        if (locks.rows[row].keys[1].known &&
            wait_matters(survey, cell(&locks, row, 0), LEAST_SHARE))
            TRY(judge_address(survey, row_location(&locks, row)));
    return find_many_locks(survey);
}
