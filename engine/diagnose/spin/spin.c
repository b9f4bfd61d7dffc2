// Spinning: threads that burn CPU time while they poll a lock or a flag.
#include "diagnose/code_places.h"
#include "diagnose/locations.h"
#include "diagnose/words.h"
#include "expr/tokens.h"

#include <inttypes.h>

enum {
    LEAST_SPIN_SAMPLES = 5
};

#define LEAST_SHARE 0.03

struct spin {
    uint64_t looping, locked; // in the loop that polls; in the atomic instruction outside it
    uint64_t loop_samples, threads;
    uint64_t traced; // inside pthread_spin_lock, by the clock on the wall
};

// Sources without a clock have only memory costs to go by.
static const char *cost_metric(const struct survey *survey) {
    return survey->cpu ? "cpu" : "mem";
}

static uint64_t time_of(const struct survey *survey, uint64_t cost) {
    return survey->cpu ? cost : (uint64_t)time_of_memory_cost(survey, cost);
}

static struct error *measure_spin(const struct survey *survey, const char *clause,
                                  struct spin *spin) {
    AUTO_FREE char *metrics = format_string("%s,samples,sync,threads", cost_metric(survey));
    AUTO_TABLE struct table parts = {0};
    TRY(survey_ask(survey, (struct question){clause, {"ACCESS_KIND"}, metrics}, &parts));
    *spin = (struct spin){.traced = total(&parts, 2), .threads = total(&parts, 3)};
    for (size_t row = 0; row < parts.row_count; row++) {
        if (key_or_zero(&parts, row, 0) == ACCESS_KIND_ATOMIC)
            spin->locked = time_of(survey, cell(&parts, row, 0));
        if (key_or_zero(&parts, row, 0) == ACCESS_KIND_SPIN) {
            spin->looping = time_of(survey, cell(&parts, row, 0));
            spin->loop_samples = cell(&parts, row, 1);
        }
    }
    return NULL;
}

static void write_words(const struct survey *survey, struct finding *finding,
                        const struct spin *spin, uint64_t stack) {
    AUTO_FREE char *subject = finding->address.form ? finding_subject(finding, "word")
                                                    : copy_string("an address that is not known");
    AUTO_FREE char *place = code_phrase(survey->catalog, stack);
    text_format(&finding->summary, "%s spin%s on %s%s%s: %s in the loop that waits",
                show_counted(spin->threads, "thread").text, spin->threads == 1 ? "s" : "", subject,
                place ? " in " : "", place ?: "",
                show_duration(spin->looping ?: spin->traced).text);
    if (spin->locked)
        text_format(&finding->summary, ", and %s in the locked instruction that takes it",
                    show_duration(spin->locked).text);
    text_add(&finding->summary, ". The CPUs look busy, but do no work.");
    if (!spin->locked && !spin->traced)
        text_add(&finding->advice, "Sleep until there is something to do, on a condition variable "
                                   "or a futex, or give up the CPU after a few turns of the loop.");
    else
        text_add(&finding->advice,
                 "Take the lock less often: let each thread count or collect on its own, and merge "
                 "once. For a single counter, one atomic add needs no lock.");
    if (survey->preempted > survey->cpu / 4 && spin->looping > spin->locked)
        text_add(&finding->advice, " Threads outnumber the free CPUs, so they spin while the one "
                                   "that they wait for is off its CPU; a mutex would let it run.");
}

static struct error *judge_spin(struct survey *survey, const char *clause,
                                const struct location *location) {
    struct spin spin;
    TRY(measure_spin(survey, clause, &spin));
    uint64_t time = spin.looping + spin.locked, stack;
    if (!survey->cpu && spin.traced) {
        time = spin.traced;
        survey->waiting += (double)time;
    }
    if ((spin.loop_samples < LEAST_SPIN_SAMPLES && !spin.traced) ||
        (double)time < LEAST_SHARE * survey->busy || !time)
        return NULL;
    struct finding *finding = survey_add_finding(survey, &spin_kind, (double)time, clause);
    if (location)
        TRY(survey_claim_lock(survey, finding, *location));
    TRY(exhibit_code(survey, finding, "Where they spin", clause, cost_metric(survey), &stack));
    write_words(survey, finding, &spin, stack);
    finding->report_options = copy_string("--by Access,SourceLine --metrics cpu,samples");
    finding_add_value(finding, "spin_loop", TIME_VALUE(spin.looping));
    finding_add_value(finding, "locked_instruction", TIME_VALUE(spin.locked));
    finding_add_value(finding, "threads", COUNT_VALUE(spin.threads));
    return NULL;
}

// A loop that only counts pauses polls nothing, so its function stands for it.
static struct error *find_spins_without_address(struct survey *survey) {
    AUTO_TABLE struct table loops = {0};
    TRY(survey_ask(
        survey, (struct question){"IS_SPIN && !KNOWN(VADDR)", {"SYMBOL"}, cost_metric(survey), 2},
        &loops));
    for (size_t row = 0; row < loops.row_count; row++) {
        AUTO_FREE char *clause =
            loops.rows[row].keys[0].known
                ? format_string("IS_SPIN && !KNOWN(VADDR) && SYMBOL == %" PRIu64,
                                key_or_zero(&loops, row, 0))
                : copy_string("IS_SPIN && !KNOWN(VADDR) && !KNOWN(SYMBOL)");
        TRY(judge_spin(survey, clause, NULL));
    }
    return NULL;
}

struct error *find_spinning(struct survey *survey) {
    if (!survey_has(survey, COLUMN_FLAGS))
        return NULL;
    AUTO_TABLE struct table words = {0};
    TRY(survey_ask(survey,
                   (struct question){"KNOWN(VADDR) && (IS_SPIN || WAIT_KIND == WAIT_SPIN_LOCK)",
                                     {survey->memory_key, "BACKING_ADDR"},
                                     "events",
                                     FINDINGS_PER_KIND},
                   &words));
    for (size_t row = 0; row < words.row_count; row++) {
        struct location location = row_location(&words, row);
        AUTO_FREE char *clause = location_clause(survey, location);
        if (!survey_is_claimed(survey, location))
            TRY(judge_spin(survey, clause, &location));
    }
    return find_spins_without_address(survey);
}
