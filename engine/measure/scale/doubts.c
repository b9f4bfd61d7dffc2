#include "measure/scale/doubts.h"

#include "diagnose/survey.h"
#include "diagnose/words.h"

#include <math.h>

#define SAME_WORK 1.3       // reference code may cost so many times more or less
#define LEAST_REFERENCE 0.1 // of a run's CPU time, for it to tell
#define WIDEST_RANGE 0.4    // of a gain, from noise
#define WIDEST_GUESS 0.15   // of a gain, from not knowing how much work was done
#define TOO_BUSY 0.15

enum {
    ENOUGH_SAMPLES = 100
};

#define GIVE_WORK "Have it print a rate, and give --work a pattern for that"

static bool has_rate(const struct evidence *evidence) {
    return evidence->wide->runs.items[0].rate > 0;
}

static bool is_within(double ratio, double factor) {
    return ratio <= factor && ratio >= 1 / factor;
}

static double thread_ratio(const struct evidence *evidence) {
    return fraction((double)evidence->wide_traits.busy_threads,
                    (double)evidence->narrow_traits.busy_threads);
}

static bool reference_shows_same_work(const struct evidence *evidence) {
    const struct growth *growth = &evidence->growth;
    return growth->narrow_reference >= LEAST_REFERENCE * evidence->cpu_ratio.value &&
           growth->wide_reference * (double)evidence->samples >= ENOUGH_SAMPLES / 4.0 &&
           is_within(growth->wide_reference / growth->narrow_reference, SAME_WORK);
}

// A command that is told the number of CPUs is trusted, unless its cost grew just as its threads
// did.
double most_work_ratio(const struct evidence *evidence) {
    double threads = thread_ratio(evidence), cost = 1 / evidence->cpu_ratio.value;
    bool is_trusted = evidence->series->sets_own_threads && !is_within(cost / threads, 1.15);
    return has_rate(evidence) || threads < SAME_WORK || cost < 1.15 || is_trusted ||
                   reference_shows_same_work(evidence)
               ? 1
               : threads;
}

static char *escaped(const struct evidence *evidence) {
    return evidence->narrow_traits.cpus <= evidence->narrow->cpus
               ? NULL
               : format_string("The command ran on %zu CPUs when it was given %zu. Turn its own "
                               "pinning off, or start mobj in a cpuset.",
                               evidence->narrow_traits.cpus, evidence->narrow->cpus);
}

static char *too_short(const struct evidence *evidence) {
    return evidence->samples >= ENOUGH_SAMPLES
               ? NULL
               : format_string("A run has only %s. Give the command at least a tenth of a second "
                               "of work.",
                               show_counted(evidence->samples, "sample").text);
}

static char *fixed_time(const struct evidence *evidence) {
    if (has_rate(evidence) || !is_within(evidence->speedup.value, 1.03) ||
        evidence->cpu_ratio.value > 1 / SAME_WORK)
        return NULL;
    // A slowdown that just cancels the speedup is never this steady.
    ARRAY_EACH(run, &evidence->wide->runs)
        if (!is_within(fraction((double)run->wall, (double)evidence->narrow->runs.items[0].wall),
                       1.06))
            return NULL;
    return copy_string(
        "The command seems to run for a fixed time, so the runs did different work. " GIVE_WORK
        ".");
}

static char *more_threads(const struct evidence *evidence) {
    if ((most_work_ratio(evidence) - 1) * evidence->cpu_ratio.value <= WIDEST_GUESS)
        return NULL;
    return format_string(
        "The command used %s on %s and %zu on %zu, so the runs may have done "
        "different work. Fix its number of threads, or give --work a rate that it prints.",
        show_counted(evidence->narrow_traits.busy_threads, "busy thread").text,
        show_counted(evidence->narrow->cpus, "CPU").text, evidence->wide_traits.busy_threads,
        evidence->wide->cpus);
}

static char *other_work(const struct evidence *evidence) {
    const struct growth *growth = &evidence->growth;
    double narrow = growth->narrow_reference, wide = growth->wide_reference;
    if (has_rate(evidence) || fabs(wide - narrow) < 1.5 * LEAST_REFERENCE ||
        is_within(fraction(wide, narrow), SAME_WORK))
        return NULL;
    AUTO_FREE char *name = printable_copy(growth->reference_name ?: "");
    return format_string("The runs did different work: code that uses next to no memory, such as "
                         "%s, took %.0f%% %s CPU time on %zu CPUs. " GIVE_WORK ".",
                         name, 100 * fabs(wide - narrow) / fmax(narrow, 0.01),
                         wide > narrow ? "more" : "less", evidence->wide->cpus);
}

static char *slower_when_narrow(const struct evidence *evidence) {
    if (evidence->cpu_ratio.low < SAME_WORK && evidence->growth.shrinkage < 0.5)
        return NULL;
    return format_string("The runs did different work: on %s the command took %.1f times the CPU "
                         "time. Threads that poll for one another do that; let them sleep, or "
                         "give --cpus no fewer than there are threads.",
                         show_counted(evidence->narrow->cpus, "CPU").text,
                         evidence->cpu_ratio.value);
}

static char *busy_machine(const struct evidence *evidence) {
    return evidence->busy_machine < TOO_BUSY
               ? NULL
               : format_string("Threads that could run went without %.0f%% of the %zu CPUs, which "
                               "hides contention. Use a quieter machine, or fewer --cpus.",
                               100 * evidence->busy_machine, evidence->wide->cpus);
}

static char *noise(const struct evidence *evidence) {
    struct estimate ratio = evidence->cpu_ratio;
    return fmin(ratio.high, 1) - fmin(ratio.low, 1) <= WIDEST_RANGE
               ? NULL
               : format_string("The noise is too large: %zu CPUs took anything from %.2f to %.2f "
                               "times the CPU time. Raise --repeat, or use a quieter machine.",
                               evidence->wide->cpus, 1 / ratio.high, 1 / ratio.low);
}

char *find_doubt(const struct evidence *evidence) {
    static char *(*const doubts[])(const struct evidence *) = {
        too_short, escaped,    fixed_time,   more_threads,
        noise,     other_work, busy_machine, slower_when_narrow,
    };
    char *doubt = NULL;
    for (size_t i = 0; i < COUNT_OF(doubts) && !doubt; i++)
        doubt = doubts[i](evidence);
    return doubt;
}

static struct error *describe_ended_run(const struct width *width, struct text *text) {
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(open_run(width->ended_file, &analysis));
    AUTO_PROFILE struct profile profile = {0};
    struct run_traits traits;
    TRY(profile_add(&profile, analysis, &width->ended_run, &traits));
    const struct code_cost *top = profile.code.items;
    ARRAY_EACH(code, &profile.code)
        top = sum_of_costs(code) > sum_of_costs(top) ? code : top;
    if (2 * width->ended_run.cpu < width->ended_run.wall) {
        text_add(text, " It mostly slept, perhaps for a thread that it did not start.");
        return NULL;
    }
    text_format(text, " It spent %.0f%% of its time in ", 100 * sum_of_costs(top));
    text_add_printable(text, top->name);
    text_format(text, "%s: a thread that spins until another has acted keeps that one off the CPU.",
                traits.spin > 0.5 ? ", spinning" : ", perhaps spinning");
    return NULL;
}

char *explain_ended_run(const struct width *width) {
    struct text text = {0};
    text_format(&text, "A run on %s took far too long, and was ended after %s.",
                show_counted(width->cpus, "CPU").text, show_duration(width->ended_run.wall).text);
    error_destroy(describe_ended_run(width, &text)); // it may have been killed as it wrote
    return text_take(&text);
}
