#include "diagnose/overview/breakdown.h"

#include "diagnose/waits_for_work.h"
#include "store/facts.h"

#include <string.h>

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
    SLEEP_COUNT
};

static struct error *add_up_sleeps(const struct survey *survey, const char *key,
                                   const char *for_work, uint64_t sleeps[SLEEP_COUNT]) {
    AUTO_FREE char *clause = format_string("KNOWN(WAIT_KIND) || !%s", for_work);
    AUTO_TABLE struct table table = {0};
    TRY(survey_ask(survey, (struct question){clause, {key}, "blocked,sync,idle"}, &table));
    bool knows_states = table.metrics[0].recorded;
    bool estimates_waits =
        strcmp(fact_text(survey->catalog, survey->request->experiment, FACT_SYNC) ?: "", "futex") ==
        0;
    uint64_t tallied = 0;
    for (size_t row = 0; row < table.row_count; row++) {
        uint64_t asleep = cell(&table, row, 0),
                 waited = cell(&table, row, 1) + cell(&table, row, 2);
        // The agent's waits include time on the CPU. Without it, short sleeps are only tallied,
        // with no kind, and estimates of the waits tell whose they are.
        uint64_t time = !knows_states ? waited : estimates_waits ? max_u64(asleep, waited) : asleep;
        sleeps[key_or_zero(&table, row, 0)] = time;
        tallied += time - asleep;
    }
    sleeps[NOT_ON_FUTEX] -= min_u64(tallied, sleeps[NOT_ON_FUTEX]);
    return NULL;
}

static struct error *add_sleeps(struct survey *survey) {
    AUTO_TEXT struct text lock = {0};
    text_format(&lock, "%s || WAIT_KIND == WAIT_BARRIER", wait_kind_filter(WAITS_ON_LOCK));
    add_findings(survey, LOSS_LOCKS, &lock);
    AUTO_TEXT struct text held_up = {0};
    text_add(&held_up, "FALSE");
    add_findings(survey, LOSS_SLEEP, &held_up);
    AUTO_FREE char *key = format_string(
        "!KNOWN(WAIT_KIND) ? %d : KNOWN(%s) && (%s) ? %d : KNOWN(%s) && (%s) ? %d : %d",
        NOT_ON_FUTEX, lock.bytes, lock.bytes, ON_LOCK, held_up.bytes, held_up.bytes, HELD_UP,
        FOR_WORK);
    AUTO_FREE char *in_call = waits_for_work_clause(survey->catalog);
    AUTO_FREE char *for_work =
        format_string("(%s && !(KNOWN(%s) && (%s)))", in_call, held_up.bytes, held_up.bytes);
    uint64_t sleeps[SLEEP_COUNT] = {0};
    if (survey->sync || survey->idle || survey->blocked)
        TRY(add_up_sleeps(survey, key, for_work, sleeps));
    AUTO_FREE char *on_lock = format_string("KNOWN(WAIT_KIND) && (%s)", lock.bytes);
    add_part(survey, "lock-wait", (double)sleeps[ON_LOCK], on_lock);
    AUTO_FREE char *blocked = format_string("KNOWN(WAIT_KIND) ? %s : KIND == KIND_BLOCKED && !%s",
                                            held_up.bytes, for_work);
    add_part(survey, "blocked", (double)(sleeps[HELD_UP] + sleeps[NOT_ON_FUTEX]), blocked);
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
