#include "diagnose/overview/breakdown.h"

#include "diagnose/waiting/sleeps.h"
#include "diagnose/waits_for_work.h"
#include "store/facts.h"

#include <math.h>
#include <string.h>

#define LEAST_UNSEEN 0.25 // of the time spent running and sleeping
#define LEAST_UNSEEN_TIME MILLISECONDS(500)

static void add_part(struct survey *survey, const char *name, double time, const char *clause) {
    ARRAY_PUSH(&survey->diagnosis->breakdown,
               (struct time_part){name, time, .filter = survey_filter(survey, clause)});
    survey->diagnosis->thread_time += time;
}

static void add_activity(struct survey *survey, const char *name, enum activity activity,
                         const char *test) {
    AUTO_FREE char *clause = format_string("KIND == KIND_CLOCK && %s", test);
    add_part(survey, name, (double)survey->activities[activity], clause);
}

// Appends ` || FILTER` for each finding of the kinds that lose time in this way.
static void add_findings(const struct survey *survey, enum loss loss, struct text *clause) {
    ARRAY_EACH(finding, &survey->diagnosis->findings)
        if (finding->kind->loss == loss)
            text_format(clause, " || (%s)", finding->filter);
}

enum sleep { // the values of a key
    ON_LOCK,
    HELD_UP, // on a futex of another sort, by a finding
    FOR_WORK,
    NOT_ON_FUTEX,
    UNSEEN, // without a stack
    SLEEP_COUNT
};

struct thread_sleeps {
    double times[SLEEP_COUNT];
    double tallied; // what estimates of waits add to the sleeps that were seen
};

// A thread's sleeps without a stack are taken to be like its others; see sleeps.h.
static void add_thread(const struct thread_sleeps *thread, double sleeps[SLEEP_COUNT]) {
    double seen = 0, unseen = fmax(thread->times[UNSEEN] - thread->tallied, 0);
    for (enum sleep sleep = 0; sleep < UNSEEN; sleep++)
        seen += thread->times[sleep];
    for (enum sleep sleep = 0; sleep < UNSEEN; sleep++)
        sleeps[sleep] += thread->times[sleep] * (1 + fraction(unseen, seen));
    sleeps[UNSEEN] += seen ? 0 : unseen;
}

static struct error *add_up_sleeps(const struct survey *survey, const char *key,
                                   double sleeps[SLEEP_COUNT]) {
    AUTO_TABLE struct table table = {0};
    TRY(survey_ask(survey, (struct question){NULL, {key, "THREAD_UID"}, "blocked,sync,idle"},
                   &table));
    bool knows_states = table.metrics[0].recorded;
    bool estimates_waits =
        strcmp(fact_text(survey->catalog, survey->request->experiment, FACT_SYNC) ?: "", "futex") ==
        0;
    CLEANUP(map_free_pointers) struct map threads = {0};
    for (size_t row = 0; row < table.row_count; row++) {
        struct map_entry *entry = map_insert(&threads, key_or_zero(&table, row, 1), 0, NULL);
        struct thread_sleeps *thread = entry->pointer = entry->pointer ?: NEW(struct thread_sleeps);
        uint64_t asleep = cell(&table, row, 0),
                 waited = cell(&table, row, 1) + cell(&table, row, 2);
        // The agent's waits include time on the CPU. Without it, short sleeps are only tallied,
        // with no kind, and estimates of the waits tell whose they are.
        uint64_t time = !knows_states ? waited : estimates_waits ? max_u64(asleep, waited) : asleep;
        thread->times[key_or_zero(&table, row, 0)] = (double)time;
        thread->tallied += (double)(time - asleep);
    }
    for (struct map_entry *entry = NULL; (entry = map_next(&threads, entry));)
        add_thread(entry->pointer, sleeps);
    return NULL;
}

static void judge_unseen_sleeps(struct survey *survey, double unseen, double asleep) {
    if (unseen >= LEAST_UNSEEN_TIME &&
        unseen >= LEAST_UNSEEN * (survey->busy + survey->unsampled + asleep))
        survey_add_unjudged_sleep(
            survey, "sleeps without a stack", unseen,
            "They were never seen asleep at a known place, so their "
            "sleeps, which count as `blocked`, may be waits for locks or for work.",
            "Record for longer, with --sync, or with a larger --overhead.");
}

static struct error *add_sleeps(struct survey *survey) {
    AUTO_TEXT struct text lock = {0};
    text_format(&lock, "%s || WAIT_KIND == WAIT_BARRIER", wait_kind_filter(WAITS_ON_LOCK));
    add_findings(survey, LOSS_LOCKS, &lock);
    AUTO_TEXT struct text held_up = {0};
    text_add(&held_up, "FALSE");
    add_findings(survey, LOSS_SLEEP, &held_up);
    AUTO_FREE char *in_call = waits_for_work_clause(survey->catalog);
    AUTO_FREE char *for_work =
        format_string("(%s && !(KNOWN(%s) && (%s)))", in_call, held_up.bytes, held_up.bytes);
    AUTO_FREE char *key =
        format_string("%s ? %d : !KNOWN(WAIT_KIND) ? (%s ? %d : %d) : KNOWN(%s) && (%s) ? %d : "
                      "KNOWN(%s) && (%s) ? %d : %d",
                      survey_has(survey, COLUMN_STACK) ? LACKS_PLACE : "FALSE", UNSEEN, for_work,
                      FOR_WORK, NOT_ON_FUTEX, lock.bytes, lock.bytes, ON_LOCK, held_up.bytes,
                      held_up.bytes, HELD_UP, FOR_WORK);
    double sleeps[SLEEP_COUNT] = {0};
    if (survey->sync || survey->idle || survey->blocked)
        TRY(add_up_sleeps(survey, key, sleeps));
    double otherwise = sleeps[HELD_UP] + sleeps[NOT_ON_FUTEX] + sleeps[UNSEEN];
    judge_unseen_sleeps(survey, sleeps[UNSEEN], sleeps[ON_LOCK] + otherwise);
    AUTO_FREE char *on_lock = format_string("KNOWN(WAIT_KIND) && (%s)", lock.bytes);
    add_part(survey, "lock-wait", sleeps[ON_LOCK], on_lock);
    AUTO_FREE char *blocked = format_string("KNOWN(WAIT_KIND) ? %s : KIND == KIND_BLOCKED && !%s",
                                            held_up.bytes, for_work);
    add_part(survey, "blocked", otherwise, blocked);
    return NULL;
}

struct error *break_time_down(struct survey *survey) {
    struct diagnosis *diagnosis = survey->diagnosis;
    if (!survey->cpu && survey->mem)
        return NULL; // latencies overlap, so they divide no time
    add_activity(survey, "compute", COMPUTING, "!IS_KERNEL && !IS_SPIN && !(" TOUCHES_MEMORY ")");
    add_activity(survey, "memory", ACCESSING, "!IS_KERNEL && !IS_SPIN && " TOUCHES_MEMORY);
    add_activity(survey, "kernel", IN_KERNEL, "IS_KERNEL && !" IN_OWN_SPIN);
    add_activity(survey, "spin", SPINNING, IN_OWN_SPIN);
    TRY(add_sleeps(survey));
    add_part(survey, "preempted", (double)survey->preempted, "KIND == KIND_PREEMPTED");
    add_part(survey, "unsampled", survey->unsampled, "FALSE");
    ARRAY_EACH(part, &diagnosis->breakdown) {
        part->share = fraction(part->time, diagnosis->thread_time);
        if (!diagnosis->thread_time)
            free(part->filter);
    }
    if (!diagnosis->thread_time)
        diagnosis->breakdown.count = 0;
    if (survey->cpu && !survey_has_clock_costs(survey) && !survey->activities[ACCESSING])
        survey_note(survey,
                    "beside other memory samples, the clock does not tell memory from computing, "
                    "so `compute` holds both.");
    return NULL;
}
