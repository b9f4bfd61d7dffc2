// Without wakers, a storm shows as a crowd that sleeps at one place, wakes very often, and leaves
// much of the CPU time to the kernel. If the threads were woken one by one, samples would fall on
// the call that wakes them nearly as often as on the one in which they wait.
#include "diagnose/waiting/crowd.h"

#include "diagnose/code_places.h"
#include "diagnose/locations.h"
#include "diagnose/waiting/sleeps.h"
#include "diagnose/waiting/stack_groups.h"
#include "diagnose/words.h"
#include "runtimes/library_locks.h"

#include <inttypes.h>
#include <math.h>

enum {
    THREADS_READ = 4096,
    STACKS_READ = 5000,
    SLEEPS_READ = 16,
    LEAST_SLEEPERS = 4,        // at a time
    BEFORE_SLEEPING_WORD = 40, // bytes of a pthread_cond_t
    LEAST_WAKES = 5000,
    // In samples. Without one in a broadcast, it takes twice as many waits.
    LEAST_WAITS = 16,
    WAITS_FOR_EACH_SIGNAL = 16,
};

#define DEAREST_WAKE 10000.0 // ns of CPU time
#define LEAST_SHARE 0.25

struct crowd {
    struct location condition; // zeros where it sleeps on none
    char *sleeps, *threads;    // clauses
    number_list stacks;        // of the sleeps
    struct sleeps estimate;
    uint64_t samples[CONDITION_CALL_COUNT];
    uint64_t broadcast;     // a stack, or 0
    double waking, at_once; // CPU time; sleepers
};

static void crowd_deinit(struct crowd *crowd) {
    free(crowd->sleeps);
    free(crowd->threads);
    ARRAY_FREE(&crowd->stacks);
}

uint64_t own_call_of(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    own_frames(catalog, stack, &frames);
    return frames.count ? frames.items[0].instruction : 0;
}

bool is_at_one_of(const struct catalog *catalog, const number_list *stacks, uint64_t stack) {
    uint64_t call = own_call_of(catalog, stack);
    ARRAY_EACH(other, stacks)
        if (call && call == own_call_of(catalog, *other))
            return true;
    return false;
}

struct error *claim_mutex_of_crowd(struct survey *survey, const char *threads,
                                   const number_list *sleep_stacks) {
    AUTO_FREE char *clause =
        format_string("%s && IS_WAIT && %s", threads, wait_kind_filter(WAITS_ON_LOCK));
    AUTO_TABLE struct table locks = {0};
    TRY(survey_ask(
        survey,
        (struct question){
            clause, {survey->memory_key, "BACKING_ADDR", "STACK_ID", "VADDR"}, "sync", SLEEPS_READ},
        &locks));
    for (size_t row = 0; row < locks.row_count; row++) {
        if (!is_at_one_of(survey->catalog, sleep_stacks, key_or_zero(&locks, row, 2)))
            continue;
        survey->waiting = fmax(survey->waiting - (double)cell(&locks, row, 0), 0);
        if (!survey_is_claimed(survey, row_location(&locks, row)))
            ARRAY_PUSH(&survey->claims,
                       (struct claim){row_location(&locks, row), key_or_zero(&locks, row, 3)});
    }
    return NULL;
}

// The place where most threads sleep. Its stacks include those of the mutex that they take again.
static struct error *find_crowd(const struct survey *survey, struct crowd *crowd) {
    AUTO_TABLE struct table places = {0}, conditions = {0};
    TRY(survey_ask(
        survey,
        (struct question){"KIND == KIND_BLOCKED && KNOWN(STACK_ID)", {"INSTRUCTION"}, "blocked", 1},
        &places));
    if (!places.row_count)
        return NULL;
    AUTO_FREE char *place = format_string("INSTRUCTION == %" PRIu64, key_or_zero(&places, 0, 0));
    AUTO_FREE char *on_condition = format_string("%s && WAIT_KIND == WAIT_CONDITION", place);
    TRY(survey_ask(
        survey,
        (struct question){on_condition, {survey->memory_key, "BACKING_ADDR"}, "threads,blocked", 1},
        &conditions));
    if (conditions.row_count && cell(&conditions, 0, 0) > 1)
        crowd->condition = row_location(&conditions, 0);
    crowd->sleeps = format_string("KIND == KIND_BLOCKED && %s", place);
    AUTO_ARRAY number_list threads = {0};
    TRY(costliest_values(survey, crowd->sleeps, "THREAD_UID", "blocked", THREADS_READ, &threads));
    crowd->threads = among_clause("THREAD_UID", &threads);
    TRY(costliest_values(survey, crowd->sleeps, "STACK_ID", "blocked", SLEEPS_READ,
                         &crowd->stacks));
    TRY(estimate_sleeps(survey, place, &crowd->estimate));
    crowd->at_once =
        fraction(crowd->estimate.time, (double)(survey->range.to - survey->range.from));
    return NULL;
}

static enum condition_call condition_call_in(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames) {
        enum condition_call call =
            condition_call_of(catalog_function(catalog, frame->function)->name);
        if (call || is_own_frame(catalog, frame))
            return call;
    }
    return NO_CONDITION_CALL;
}

static struct error *measure_waking(const struct survey *survey, struct crowd *crowd) {
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){NULL, {"STACK_ID"}, "samples,cpu", STACKS_READ},
                   &stacks));
    double time = survey->unsampled;
    for (size_t row = 0; row < stacks.row_count; row++) {
        uint64_t stack = key_or_zero(&stacks, row, 0);
        enum condition_call call = condition_call_in(survey->catalog, stack);
        crowd->samples[call] += cell(&stacks, row, 0);
        if (call || is_at_one_of(survey->catalog, &crowd->stacks, stack))
            time += (double)cell(&stacks, row, 1);
        if (call == CONDITION_BROADCAST && !crowd->broadcast)
            crowd->broadcast = stack;
    }
    crowd->waking = fmin(time, DEAREST_WAKE * crowd->estimate.count);
    return NULL;
}

// A broadcast seldom draws a sample, but it may also be seen to wait for the condition's own lock.
static struct error *find_other_user(const struct survey *survey, struct crowd *crowd) {
    uint64_t word = crowd->condition.address & -(uint64_t)sizeof(uint64_t);
    AUTO_FREE char *test = format_string(" IN (0x%" PRIx64 "..0x%" PRIx64 ")",
                                         word - min_u64(word, BEFORE_SLEEPING_WORD), word - 1);
    AUTO_FREE char *state = memory_clause(survey, crowd->condition.memory, test);
    AUTO_FREE char *clause = format_string("%s && KIND != KIND_BLAME", state);
    AUTO_ARRAY number_list stacks = {0};
    TRY(costliest_values(survey, clause, "STACK_ID", "events", SLEEPS_READ, &stacks));
    ARRAY_EACH(stack, &stacks)
        if (!crowd->broadcast && own_call_of(survey->catalog, *stack) &&
            !is_at_one_of(survey->catalog, &crowd->stacks, *stack))
            crowd->broadcast = *stack;
    return NULL;
}

static struct error *report(struct survey *survey, const struct crowd *crowd) {
    struct finding *finding =
        survey_add_finding(survey, &wake_storm_kind, crowd->waking, crowd->threads);
    finding->report_options = copy_string("--by Function,Lock --metrics idle,cpu");
    TRY(survey_claim_lock(survey, finding, crowd->condition));
    AUTO_FREE char *condition = finding_subject(finding, "condition");
    AUTO_FREE char *place = code_phrase(survey->catalog, crowd->stacks.items[0]);
    AUTO_FREE char *waker = code_phrase(survey->catalog, crowd->broadcast);
    uint64_t wakes = (uint64_t)crowd->estimate.count;
    text_format(&finding->summary,
                "About %.0f threads at a time sleep on %s in %s, and they wake some %s times. "
                "About %s of CPU time goes on waking up and going back to sleep. Wakers were not "
                "recorded, but the likely cause is a broadcast%s%s. Record as root or with --sync "
                "to be sure.",
                crowd->at_once, condition, place ?: "unknown code", show_count(roughly(wakes)).text,
                show_duration((uint64_t)crowd->waking).text, waker ? " in " : "", waker ?: "");
    text_add(&finding->advice, ADVICE_FOR_A_BROADCAST);
    finding_add_value(finding, "wakes", COUNT_VALUE(wakes));
    finding_add_value(finding, "fan_out", COUNT_VALUE((uint64_t)(crowd->at_once + 0.5)));
    finding_add_value(finding, "threads", COUNT_VALUE(crowd->estimate.threads));
    finding_add_value(finding, "futile", TIME_VALUE((uint64_t)crowd->waking));
    finding_add_value(finding, "wakers_recorded", TRUTH_VALUE(false));
    exhibit_stack(survey, finding, "sleep_stack", "Where they sleep", crowd->stacks.items[0]);
    return claim_mutex_of_crowd(survey, crowd->threads, &crowd->stacks);
}

struct error *look_for_crowd(struct survey *survey) {
    if (!survey->blocked || !survey_has(survey, COLUMN_STACK))
        return NULL;
    CLEANUP(crowd_deinit) struct crowd crowd = {0};
    TRY(find_crowd(survey, &crowd));
    if (crowd.at_once < LEAST_SLEEPERS || crowd.estimate.count < LEAST_WAKES)
        return NULL;
    TRY(measure_waking(survey, &crowd));
    uint64_t waits = crowd.samples[CONDITION_WAIT];
    if (crowd.waking < LEAST_SHARE * (survey->busy + survey->unsampled))
        return NULL;
    if (crowd.condition.address && waits >= (crowd.broadcast ? 1 : 2) * LEAST_WAITS &&
        waits > WAITS_FOR_EACH_SIGNAL * crowd.samples[CONDITION_SIGNAL]) {
        TRY(find_other_user(survey, &crowd));
        return report(survey, &crowd);
    }
    survey_add_unjudged(survey, "wake-ups", crowd.waking,
                        "Many threads sleep at one place and wake very often, perhaps for nothing, "
                        "but who wakes them was not recorded.",
                        crowd.condition.address ? "Record with --sync, or as root."
                                                : "Record as root.");
    return NULL;
}
