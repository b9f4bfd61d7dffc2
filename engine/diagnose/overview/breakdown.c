#include "diagnose/overview/breakdown.h"

#include "diagnose/waits_for_work.h"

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

static struct error *add_waiting(struct survey *survey, const char *name, const char *clause) {
    AUTO_TABLE struct table waits = {0};
    double time = 0;
    if (survey->sync || survey->idle || survey->blocked) {
        TRY(survey_ask(survey, (struct question){clause, {"IS_WAIT"}, "sync,idle,blocked"},
                       &waits));
        // A wait that the kernel saw is in `blocked` too.
        for (size_t row = 0; row < waits.row_count; row++)
            time +=
                (double)(key_or_zero(&waits, row, 0) ? cell(&waits, row, 0) + cell(&waits, row, 1)
                                                     : cell(&waits, row, 2));
    }
    add_part(survey, name, time, clause);
    return NULL;
}

// Appends ` || FILTER` for each finding of the kinds that lose time in this way.
static void add_findings(const struct survey *survey, enum loss loss, struct text *clause) {
    ARRAY_EACH(finding, &survey->diagnosis->findings)
        if (finding->kind->loss == loss)
            text_format(clause, " || (%s)", finding->filter);
}

static struct error *add_waits(struct survey *survey) {
    AUTO_TEXT struct text locks = {0};
    text_format(&locks,
                "KNOWN(WAIT_KIND) && IS_WAIT && WAIT_KIND != WAIT_SPIN_LOCK && "
                "(%s || WAIT_KIND == WAIT_BARRIER",
                wait_kind_filter(WAITS_ON_LOCK));
    add_findings(survey, LOSS_LOCKS, &locks);
    text_add(&locks, ")");
    TRY(add_waiting(survey, "lock-wait", locks.bytes));

    AUTO_TEXT struct text sleeps = {0};
    text_add(&sleeps, "KNOWN(WAIT_KIND) ? IS_WAIT && (FALSE");
    add_findings(survey, LOSS_SLEEP, &sleeps);
    text_format(&sleeps,
                ") && !(KNOWN(%s) && %s) : KIND == KIND_BLOCKED && "
                "(!KNOWN(STACK_ID) || !(" SLEEPS_FOR_WORK "))",
                locks.bytes, locks.bytes);
    return add_waiting(survey, "blocked", sleeps.bytes);
}

struct error *break_time_down(struct survey *survey) {
    struct diagnosis *diagnosis = survey->diagnosis;
    if (!survey->cpu && survey->mem)
        return NULL; // latencies overlap, so they divide no time
    add_activity(survey, "compute", COMPUTING, "!IS_KERNEL && !IS_SPIN && !(" TOUCHES_MEMORY ")");
    add_activity(survey, "memory", ACCESSING, "!IS_KERNEL && !IS_SPIN && " TOUCHES_MEMORY);
    add_activity(survey, "kernel", IN_KERNEL, "IS_KERNEL");
    add_activity(survey, "spin", SPINNING, "!IS_KERNEL && IS_SPIN");
    TRY(add_waits(survey));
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
        survey_note(survey, "with hardware samples, the clock does not tell memory from computing, "
                            "so `compute` holds both.");
    return NULL;
}
