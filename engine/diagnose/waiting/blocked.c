// Threads with work to do that sleep at one place, on no lock that has an address: a database's row
// locks, a lock that gives each waiter its own semaphore, a file lock, the disk, a reply.
#include "diagnose/waiting/calls.h"
#include "diagnose/waiting/holders.h"
#include "diagnose/waiting/round_trips.h"
#include "diagnose/waiting/sleeps.h"
#include "diagnose/waiting/stack_groups.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "runtimes/kernel/calls.h"
#include "store/facts.h"

#include <inttypes.h>
#include <string.h>

enum {
    PLACE_DEPTH = 3, // one function may sleep both for a client and for a lock
    PLACES_EXAMINED = 12,
    THREADS_READ = 4096,
    LEAST_PEERS_UNNAMED = 3,
    LEAST_SLEEPS = 10,
    LEAST_RECEIPTS = 100,
    LONGEST_MEAN_RECEIPT_MS = 20,
};

#define LEAST_SHARE 0.2
#define LEAST_SHARE_OF_RUN 0.25
#define LEAST_FROM_PEERS 0.7 // of the wake-ups
#define LEAST_BLAME 0.25     // of the sleep, on peers: wakers outside the recording are not seen
#define LEAST_AWAKE 0.5      // the sleepers' time at work, against the time that each one sleeps
#define ONE_ADDRESS 0.5      // of the sleep

enum reason_to_sleep {
    SLEEP_FOR_IO,
    SLEEP_FOR_PEER, // for one of the threads that sleep there too, as at a lock
    SLEEP_FOR_REPLY,
};

static const struct {
    const char *name, *advice;
} reasons[] = {
    [SLEEP_FOR_IO] = {"io", "They wait for the disk. Do this I/O less often and in larger pieces, "
                            "or hand it to a thread of its own so that the others go on."},
    [SLEEP_FOR_PEER] = {"lock",
                        "They queue for something that one of them has at a time, such as a row, a "
                        "file or a lock that the program builds itself. Spread the work over more "
                        "such things, keep each for less time, or run fewer threads."},
    [SLEEP_FOR_REPLY] =
        {"reply",
         "They send a message, and sleep until its answer comes. Ask for more in each message, "
         "send several before waiting, or keep the answers; or make the other side faster."},
};

struct place {
    const struct stack_group *group;
    char *sleeps, *sleepers, *causes; // clauses
    uint64_t threads, processes, count;
    bool has_one_address; // then only a lock that is built on a condition has no other finding
    bool is_condition, waits_on_futex;
    uint64_t wakes, wakes_by_peers, blame_on_peers;
    uint64_t awake;
    enum purpose purpose;
    uint64_t lock_function;
};

static void place_deinit(struct place *place) {
    free(place->sleeps);
    free(place->sleepers);
    free(place->causes);
}

// Locks, barriers and joins have findings of their own, and so has what an earlier rule claimed.
static char *candidates_clause(const struct survey *survey) {
    struct text clause = {0};
    text_format(
        &clause,
        "KIND == KIND_BLOCKED && !KNOWN(KERNEL_LOCK) && !(KNOWN(WAIT_KIND) && (%s || WAIT_KIND IN "
        "(WAIT_BARRIER,WAIT_JOIN)))",
        wait_kind_filter(WAITS_ON_LOCK));
    if (survey->locked_call)
        text_format(&clause, " && !(KNOWN(SYSCALL_ID) && SYSCALL_ID == %" PRIu64 ")",
                    survey->locked_call);
    ARRAY_EACH(claim, &survey->claims)
        text_format(&clause, " && !(KNOWN(VADDR) && VADDR == 0x%" PRIx64 ")",
                    claim->virtual_address);
    return text_take(&clause);
}

static struct error *survey_sleepers(const struct survey *survey, struct place *place) {
    AUTO_ARRAY number_list threads = {0}, processes = {0};
    TRY(costliest_values(survey, place->sleeps, "THREAD_UID", "blocked", THREADS_READ, &threads));
    TRY(costliest_values(survey, place->sleeps, "PROCESS_UID", "blocked", THREADS_READ,
                         &processes));
    place->threads = threads.count;
    place->processes = processes.count;
    place->sleepers = among_clause("THREAD_UID", &threads);
    AUTO_TABLE struct table work = {0}, addresses = {0}, wakes = {0};
    TRY(survey_ask(survey, (struct question){place->sleepers, .metrics = "cpu,preempted"}, &work));
    place->awake = total(&work, 0) + total(&work, 1);
    TRY(survey_ask(
        survey,
        (struct question){place->sleeps,
                          {survey->memory_key, "BACKING_ADDR>>4", "WAIT_KIND == WAIT_CONDITION"},
                          "blocked,threads,events",
                          1},
        &addresses));
    place->is_condition = key_or_zero(&addresses, 0, 2);
    place->waits_on_futex = addresses.rows[0].keys[1].known;
    place->count = total(&addresses, 2);
    place->has_one_address =
        addresses.rows[0].keys[1].known && cell(&addresses, 0, 1) > 1 &&
        (double)cell(&addresses, 0, 0) >= ONE_ADDRESS * (double)place->group->cost;
    AUTO_FREE char *by_peer = among_clause("HOLDER_UID", &threads);
    // A peer that sleeps here too, or has just been woken here, has nothing that the others lack.
    AUTO_FREE char *here = among_clause("STACK_ID", &place->group->stacks);
    TRY(survey_ask(survey, (struct question){place->causes, {by_peer, here}, "wakes,blame"},
                   &wakes));
    place->wakes = total(&wakes, 0);
    for (size_t row = 0; row < wakes.row_count; row++) {
        place->wakes_by_peers += key_or_zero(&wakes, row, 0) * cell(&wakes, row, 0);
        if (!key_or_zero(&wakes, row, 1))
            place->blame_on_peers += key_or_zero(&wakes, row, 0) * cell(&wakes, row, 1);
    }
    return NULL;
}

// Threads that wait for work are woken by others, and may all sleep at once. At a lock they wake
// one another, and one of them is at work.
static bool takes_turns(const struct place *place) {
    bool is_named_lock = place->purpose == PURPOSE_LOCK;
    bool one_is_awake =
        (double)place->awake >= LEAST_AWAKE * (double)place->group->cost / (double)place->threads;
    if (place->purpose == PURPOSE_IDLING || place->threads < 2 || place->count < LEAST_SLEEPS ||
        (place->purpose == PURPOSE_TAKING && place->waits_on_futex) ||
        (place->has_one_address && !(is_named_lock && place->is_condition)))
        return false;
    if (!place->wakes) // Python, for one, idles in a function called acquire_lock
        return is_named_lock && one_is_awake && place->processes > 1 && !place->has_one_address;
    if ((double)place->wakes_by_peers < LEAST_FROM_PEERS * (double)place->wakes)
        return false;
    return is_named_lock ||
           (one_is_awake && place->threads >= LEAST_PEERS_UNNAMED &&
            (double)place->blame_on_peers >= LEAST_BLAME * (double)place->group->cost);
}

// Whether the sleeps are many and brief, in a call that waits for a message.
static struct error *receives_often(const struct survey *survey, const struct place *place,
                                    bool *does) {
    AUTO_ARRAY number_list calls = {0};
    struct sleeps sleeps = {0};
    TRY(costliest_values(survey, place->sleeps, "SYSCALL_ID", "blocked", 1, &calls));
    if (calls.count &&
        is_among(catalog_syscall(survey->catalog, calls.items[0])->name, receiving_calls))
        TRY(estimate_sleeps(survey, place->sleeps, &sleeps));
    *does = sleeps.count >= LEAST_RECEIPTS &&
            sleeps.time <= sleeps.count * (double)MILLISECONDS(LONGEST_MEAN_RECEIPT_MS);
    return NULL;
}

static bool is_part_of_stall(const struct survey *survey, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(survey->catalog, stack, &frames);
    const char *call = catalog_function(survey->catalog, frames.items[0].function)->name;
    ARRAY_EACH(finding, &survey->diagnosis->findings)
        if (finding->kind == &stall_kind && finding->object && !strcmp(finding->object, call))
            return true;
    return false;
}

// The frame that calls the outermost lock function, or else the innermost of the user's.
static char *describe_place(const struct catalog *catalog, const struct place *place,
                            struct finding *finding) {
    uint64_t stack = place->group->stacks.items[0];
    AUTO_ARRAY frame_list frames = {0};
    own_frames(catalog, stack, &frames);
    size_t lock = frames.count;
    for (size_t i = 0; place->purpose == PURPOSE_LOCK && i < frames.count; i++)
        lock = frames.items[i].function == place->lock_function ? i : lock;
    finding->object = name_of_row(catalog, TABLE_FUNCTIONS,
                                  frames.items[lock < frames.count ? lock : 0].function);
    AUTO_CODE_PLACE struct code_place call = code_place_of(catalog, stack);
    if (call.library_call && sleeps_in_io(catalog, stack)) {
        free(finding->object);
        finding->object = TAKE(call.library_call);
    }
    AUTO_FREE char *callers = callers_phrase(catalog, stack, PLACE_DEPTH);
    struct text phrase = {0};
    text_add(&phrase, callers);
    for (size_t i = max_u64(lock, PLACE_DEPTH); i < min_u64(lock + 2, frames.count); i++) {
        AUTO_FREE char *caller = frame_phrase(catalog, &frames.items[i]);
        text_format(&phrase, i == lock && i > PLACE_DEPTH ? ", under %s" : ", called by %s",
                    caller);
    }
    return text_take(&phrase);
}

static struct error *describe_wakers(const struct survey *survey, struct finding *finding,
                                     const struct place *place) {
    uint64_t waker;
    TRY(exhibit_code_as(survey, finding, "wakers", "Who wakes them", place->causes, "wakes",
                        &waker));
    AUTO_HOLDERS struct holders holders = {0};
    TRY(holders_find(survey, place->causes, "FALSE", place->group->cost, &holders));
    exhibit_holders(survey, finding, "What those threads do meanwhile", &holders);
    if (!waker)
        return NULL;
    AUTO_FREE char *call = callers_phrase(survey->catalog, waker, PLACE_DEPTH + 1);
    text_format(
        &finding->summary, " They are woken %s in %s.",
        2 * place->wakes_by_peers >= place->wakes ? "by one another," : "by another thread,", call);
    return NULL;
}

static struct error *report(struct survey *survey, const struct place *place,
                            enum reason_to_sleep reason) {
    uint64_t time = place->group->cost, top;
    survey->waiting += (double)time;
    struct finding *finding =
        survey_add_finding(survey, &blocked_kind, (double)time, place->sleeps);
    finding->report_options = copy_string("--by Function --metrics i.blocked");
    AUTO_FREE char *where = describe_place(survey->catalog, place, finding);
    text_add(&finding->summary, show_counted(place->threads, "thread").text);
    if (place->processes > 1)
        text_format(&finding->summary, " of %" PRIu64 " processes", place->processes);
    text_format(&finding->summary, " slept %s in %s.", show_duration(time).text, where);
    if (reason == SLEEP_FOR_IO && place->purpose == PURPOSE_LOCK)
        reason = SLEEP_FOR_PEER;
    text_add(&finding->advice, reasons[reason].advice);
    finding_add_value(finding, "blocked", TIME_VALUE(time));
    finding_add_value(finding, "threads", COUNT_VALUE(place->threads));
    finding_add_value(finding, "processes", COUNT_VALUE(place->processes));
    finding_add_value(finding, "waits_for", text_value(copy_string(reasons[reason].name)));
    TRY(exhibit_code(survey, finding, "Where they sleep", place->sleeps, "blocked", &top));
    exhibit_stack(survey, finding, "stack", "Their costliest stack", place->group->stacks.items[0]);
    return describe_wakers(survey, finding, place);
}

static struct error *judge_place(struct survey *survey, const char *candidates,
                                 const struct stack_group *group) {
    CLEANUP(place_deinit) struct place place = {group};
    uint64_t stack = group->stacks.items[0];
    AUTO_FREE char *stacks = among_clause("STACK_ID", &group->stacks);
    place.sleeps = format_string("%s && %s", stacks, candidates);
    place.causes = among_clause("WAITER_STACK", &group->stacks);
    place.purpose = purpose_of_sleep(survey->catalog, stack, &place.lock_function);
    TRY(survey_sleepers(survey, &place));
    if (takes_turns(&place))
        return report(survey, &place, SLEEP_FOR_PEER);
    if (sleeps_in_io(survey->catalog, stack))
        return is_part_of_stall(survey, stack) ? NULL : report(survey, &place, SLEEP_FOR_IO);
    bool receives;
    enum round_trip trip = TRIP_NONE;
    TRY(receives_often(survey, &place, &receives));
    if (receives && place.purpose != PURPOSE_IDLING)
        TRY(look_for_round_trip(survey, place.sleepers, stack, &trip));
    if (trip == TRIP_SEEN)
        return report(survey, &place, SLEEP_FOR_REPLY);
    if ((place.purpose == PURPOSE_LOCK || receives) && place.threads > 1 && !place.wakes &&
        !fact_text(survey->catalog, survey->request->experiment, FACT_WAKERS))
        survey_add_unjudged_sleep(
            survey, receives ? "sleeps in reads" : "sleeps at what may be a lock",
            (double)group->cost,
            "Without their wakers, these sleeps cannot be told from waits for work.",
            "Record as root.");
    else if (trip == TRIP_IN_DOUBT && !place.wakes_by_peers)
        survey_add_unjudged_sleep(survey, "sleeps in reads", (double)group->cost,
                                  "They may wait for work or for replies: too few samples show "
                                  "whether they send a message first.",
                                  "Record for longer, or with a higher --rate.");
    return NULL;
}

struct error *find_blocked(struct survey *survey) {
    if (!survey->blocked || !survey_has(survey, COLUMN_STACK))
        return NULL;
    AUTO_FREE char *candidates = candidates_clause(survey);
    CLEANUP(stack_groups_deinit) stack_groups places = {0};
    TRY(group_stacks(survey, candidates, "blocked", PLACE_DEPTH, &places));
    double least = survey_is_filtered(survey)
                       ? 0
                       : LEAST_SHARE_OF_RUN * (double)(survey->range.to - survey->range.from);
    for (size_t i = 0; i < places.count && i < PLACES_EXAMINED; i++)
        if ((double)places.items[i].cost >= least &&
            wait_matters(survey, places.items[i].cost, LEAST_SHARE))
            TRY(judge_place(survey, candidates, &places.items[i]));
    return NULL;
}
