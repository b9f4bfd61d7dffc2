// Spinning: threads that burn CPU time while they poll a lock or a flag.
#include "diagnose/code_places.h"
#include "diagnose/locations.h"
#include "diagnose/spin/awaited.h"
#include "diagnose/words.h"
#include "expr/tokens.h"
#include "runtimes/kernel/calls.h"

#include <inttypes.h>

enum {
    LEAST_SPIN_SAMPLES = 5,
    WORDS_READ = 64,
    LINES_OF_A_LOOP = 3, // on either side of a call
};

#define LEAST_SHARE 0.03

struct spin {
    uint64_t looping, locked; // in the loop that polls; in the atomic instruction outside it
    uint64_t loop_samples, threads;
    uint64_t traced;  // inside pthread_spin_lock, by the clock on the wall
    const char *call; // the system call that takes most of the loop's time, or NULL
    enum awaited awaited;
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
    AUTO_TABLE struct table calls = {0};
    TRY(survey_ask(survey, (struct question){clause, {"SYSCALL_ID"}, cost_metric(survey), 1},
                   &calls));
    if (calls.row_count && key_or_zero(&calls, 0, 0))
        spin->call = catalog_syscall(survey->catalog, key_or_zero(&calls, 0, 0))->name;
    return NULL;
}

static const struct {
    const char *name, *advice;
} awaited_words[AWAITED_COUNT] = {
    [AWAITED_UNKNOWN] = {NULL, "Sleep until there is something to do, on a condition variable or a "
                               "futex, after a few turns of the loop at most."},
    [AWAITED_WORK] =
        {"work", "Sleep until there is something to do, on a condition variable or a futex. If the "
                 "work must be picked up within microseconds, spin for only that long first."},
    [AWAITED_LOCK] = {"lock",
                      "Take the lock less often: let each thread count or collect on its own, and "
                      "merge once. For a single counter, one atomic add needs no lock."},
    [AWAITED_BARRIER] =
        {"barrier",
         "The threads wait at a barrier for the slowest of them. Share the work out evenly, or in "
         "small pieces that they take as they go, and meet less often. A barrier that sleeps, such "
         "as pthread_barrier_wait, would free their CPUs meanwhile."},
};

static bool polls_by_call(const struct spin *spin) {
    return spin->call && !call_yields(spin->call);
}

static void write_summary(const struct survey *survey, struct finding *finding,
                          const struct spin *spin, uint64_t stack) {
    AUTO_FREE char *subject = finding->address.form ? finding_subject(finding, "word")
                                                    : copy_string("an address that is not known");
    AUTO_FREE char *place = code_phrase(survey->catalog, stack);
    AUTO_FREE char *call = printable_copy(spin->call ?: "");
    text_format(&finding->summary, "%s spin%s on ", show_counted(spin->threads, "thread").text,
                spin->threads == 1 ? "s" : "");
    if (polls_by_call(spin))
        text_format(&finding->summary, "calls of `%s` that find nothing", call);
    else
        text_add(&finding->summary,
                 spin->call && !finding->address.form ? "`sched_yield`" : subject);
    text_format(&finding->summary, "%s%s: %s in the loop that waits", place ? " in " : "",
                place ?: "", show_duration(spin->looping ?: spin->traced).text);
    if (spin->locked && spin->awaited == AWAITED_LOCK)
        text_format(&finding->summary, ", and %s in the locked instruction that takes it",
                    show_duration(spin->locked).text);
    text_add(&finding->summary, ". The CPUs look busy, but do no work.");
}

static void advise(const struct survey *survey, struct finding *finding, const struct spin *spin) {
    struct text *advice = &finding->advice;
    if (polls_by_call(spin)) {
        text_add(advice, "Let the kernel wake the thread: give the call a timeout or let it block, "
                         "or wait for the descriptor with poll or epoll first.");
        return;
    }
    text_add(advice, awaited_words[spin->awaited].advice);
    if (spin->call)
        text_add(
            advice,
            " sched_yield does not sleep: it returns at once when no other thread needs the CPU.");
    else if (survey->preempted > survey->cpu / 4 && spin->looping > spin->locked)
        text_format(advice,
                    " Threads outnumber the free CPUs, so they spin while the one that they wait "
                    "for is off its CPU; %s would let it run.",
                    spin->awaited == AWAITED_LOCK ? "a mutex" : "sleeping");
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
        TRY(name_lock(survey, finding, *location));
    TRY(exhibit_code(survey, finding, "Where they spin", clause, cost_metric(survey), &stack));
    spin.awaited = polls_by_call(&spin) ? AWAITED_WORK : awaited_at(survey, stack, finding->object);
    if (spin.traced || (spin.awaited == AWAITED_UNKNOWN && spin.locked))
        spin.awaited = AWAITED_LOCK;
    // The line of a queue's index may be fought over as well, and that has a cure of its own.
    if (location && (spin.awaited != AWAITED_WORK || spin.call))
        ARRAY_PUSH(&survey->claims,
                   (struct claim){*location, finding->address.number, finding->time});
    write_summary(survey, finding, &spin, stack);
    advise(survey, finding, &spin);
    finding->report_options = copy_string("--by Access,SourceLine --metrics cpu,samples");
    finding_add_value(finding, "spin_loop", TIME_VALUE(spin.looping));
    finding_add_value(finding, "locked_instruction", TIME_VALUE(spin.locked));
    finding_add_value(finding, "threads", COUNT_VALUE(spin.threads));
    const char *awaits = awaited_words[spin.awaited].name;
    finding_add_value(finding, "awaits", text_value(awaits ? copy_string(awaits) : NULL));
    finding_add_value(finding, "syscall", text_value(spin.call ? printable_copy(spin.call) : NULL));
    return NULL;
}

// A loop may pause in a function of its own. It then polls what its caller uses round the call.
static struct error *find_word_of_caller(const struct survey *survey, uint64_t stack,
                                         struct location *word) {
    const struct catalog *catalog = survey->catalog;
    uint64_t call = catalog_stack(catalog, catalog_stack(catalog, stack)->caller)->instruction;
    const struct frame_row *frame =
        catalog_frame(catalog, catalog_instruction(catalog, call)->frame);
    const struct line_row *called_at = catalog_line(catalog, frame->line);
    *word = (struct location){0};
    if (!frame->line)
        return NULL;
    AUTO_FREE char *clause = format_string("LEAF == %" PRIu64 " && KNOWN(VADDR)", frame->function);
    AUTO_TABLE struct table words = {0};
    TRY(survey_ask(survey,
                   (struct question){clause,
                                     {survey->memory_key, "BACKING_ADDR", "SOURCE_LINE", "REGION"},
                                     "samples",
                                     WORDS_READ},
                   &words));
    for (size_t row = 0; row < words.row_count && !word->address; row++) {
        uint64_t line = catalog_line(catalog, key_or_zero(&words, row, 2))->number;
        if (cell(&words, row, 0) >= LEAST_SPIN_SAMPLES &&
            distance_u64(line, called_at->number) <= LINES_OF_A_LOOP &&
            catalog_region(catalog, key_or_zero(&words, row, 3))->kind != REGION_STACK)
            *word = row_location(&words, row);
    }
    return NULL;
}

static struct error *judge_loop(struct survey *survey, const char *loop, uint64_t stack) {
    struct location word;
    TRY(find_word_of_caller(survey, stack, &word));
    if (!word.address || survey_is_claimed(survey, word))
        return judge_spin(survey, loop, NULL);
    AUTO_FREE char *at_word = location_clause(survey, word);
    AUTO_FREE char *both = format_string("%s || KNOWN(VADDR) && %s", loop, at_word);
    return judge_spin(survey, both, &word);
}

// `key` stands for the loop.
static struct error *find_spins_by(struct survey *survey, const char *among, const char *key) {
    AUTO_TABLE struct table loops = {0};
    TRY(survey_ask(survey, (struct question){among, {key}, cost_metric(survey), 2}, &loops));
    for (size_t row = 0; row < loops.row_count; row++) {
        AUTO_FREE char *clause =
            loops.rows[row].keys[0].known
                ? format_string("%s && %s == %" PRIu64, among, key, key_or_zero(&loops, row, 0))
                : format_string("%s && !KNOWN(%s)", among, key);
        // Such a lock spins only for a moment before it sleeps, and has a finding of its own.
        AUTO_TABLE struct table stacks = {0};
        TRY(survey_ask(survey, (struct question){clause, {"STACK_ID"}, cost_metric(survey), 1},
                       &stacks));
        uint64_t stack = stacks.row_count ? key_or_zero(&stacks, 0, 0) : 0;
        if (!is_in_lock_call(survey->catalog, stack))
            TRY(judge_loop(survey, clause, stack));
    }
    return NULL;
}

struct error *find_spinning(struct survey *survey) {
    if (!survey_has(survey, COLUMN_FLAGS))
        return NULL;
    AUTO_TABLE struct table words = {0};
    TRY(survey_ask(survey,
                   (struct question){"KNOWN(VADDR) && (" IN_OWN_SPIN
                                     " || WAIT_KIND == WAIT_SPIN_LOCK)",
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
    // A loop that only counts pauses polls nothing, and one round a call may poll the kernel.
    TRY(find_spins_by(survey, "IS_SPIN && !KNOWN(VADDR) && !IS_KERNEL && !KNOWN(SYSCALL_ID)",
                      "SYMBOL"));
    return find_spins_by(survey,
                         "IS_SPIN && !KNOWN(VADDR) && KNOWN(SYSCALL_ID) && !KNOWN(KERNEL_LOCK)",
                         "SYSCALL_ID");
}
