#include "measure/scale/scaling.h"

#include "diagnose/diagnose.h"
#include "diagnose/survey.h"
#include "measure/scale/doubts.h"
#include "measure/scale/idle.h"

#include <math.h>

const struct loss_name loss_names[LOSS_COUNT] = {
    [LOSS_SHARING] = {"sharing", "cache lines that move between CPUs"},
    [LOSS_LOCKS] = {"locks", "taking locks, and waiting for them"},
    [LOSS_SPINNING] = {"spinning", "waiting in a loop"},
    [LOSS_SERIAL] = {"serial", "code that one thread runs alone"},
    [LOSS_KERNEL] = {"kernel", "more time in the kernel"},
    [LOSS_IMBALANCE] = {"imbalance", "some threads run out of work before others"},
    [LOSS_MEMORY] = {"memory", "memory that got slower, as when bandwidth runs out"},
    [LOSS_SLEEP] = {"sleep", "every thread asleep, as for input or output"},
    [LOSS_BUSY_MACHINE] = {"preempted", "threads that could run had no CPU"},
    [LOSS_OTHER] = {"other", "slower arithmetic, as on shared cores or at a lower clock"},
};

static size_t rounds_of_both(const struct width *one, const struct width *other) {
    return min_u64(one->runs.count, other->runs.count);
}

static struct estimate speedup_of(const struct width *width, const struct width *narrow) {
    if (width == narrow)
        return (struct estimate){1, 1, 1};
    AUTO_ARRAY real_list ratios = {0};
    for (size_t i = 0; i < rounds_of_both(width, narrow); i++)
        ARRAY_PUSH(&ratios,
                   wall_per_work(&narrow->runs.items[i]) / wall_per_work(&width->runs.items[i]));
    return estimate_ratio_of_few(&ratios);
}

// Also finds the ratio of CPU times, for which each narrow run's spinning must be known.
static struct error *read_narrow_runs(struct evidence *evidence, struct profile *profile) {
    const struct width *narrow = evidence->narrow, *wide = evidence->wide;
    struct run_traits *most = &evidence->narrow_traits;
    AUTO_ARRAY real_list ratios = {0};
    size_t rounds = rounds_of_both(narrow, wide);
    for (size_t i = 0; i < rounds; i++) {
        CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
        TRY(open_run(narrow->files.items[i], &analysis));
        struct run_traits traits;
        TRY(profile_add(profile, analysis, &narrow->runs.items[i], &traits));
        ARRAY_PUSH(&ratios, fmax(1 - traits.spin, 1e-3) * cpu_per_work(&narrow->runs.items[i]) /
                                cpu_per_work(&wide->runs.items[i]));
        *most = (struct run_traits){most->spin + traits.spin / (double)rounds,
                                    max_u64(most->busy_threads, traits.busy_threads),
                                    max_u64(most->cpus, traits.cpus)};
    }
    evidence->cpu_ratio = estimate_ratio_of_few(&ratios);
    return NULL;
}

// Shared data and locks can be split among the threads, which keeps their cost on one CPU, or done
// away with, which does not. The figure lies between. But a library's lock can only be
// avoided, unless a trial shows a way to split it.
static struct estimate cpu_gain(const struct evidence *evidence, const struct finding *finding,
                                const struct credit *credit) {
    enum loss loss = finding->kind->loss;
    double own = finding->kind->is_all_waste ? credit->own_cost : 0;
    double unsure = loss == LOSS_SHARING || loss == LOSS_LOCKS ? own / 2 : 0;
    bool is_avoided = credit->is_librarys && !finding->trial;
    double gain = credit->growth + own - (is_avoided ? 0 : unsure), part = clamp(gain, 0.01, 0.99);
    struct estimate ratio = evidence->cpu_ratio;
    double sampling = 2 * sqrt(part * (1 - part) / (double)evidence->samples);
    double low = gain - unsure - credit->doubtful - sampling -
                 (ratio.high * most_work_ratio(evidence) - ratio.value);
    double high = gain + (is_avoided ? 0 : unsure) + sampling + (ratio.value - ratio.low);
    return (struct estimate){clamp(gain, 0, 1), clamp(low, 0, 1), clamp(high, 0, 1)};
}

// `idle` is by loss, and like the gains a share of the wide run's CPU time.
static void set_gains(struct scaling *scaling, const struct evidence *evidence,
                      const double idle[LOSS_COUNT]) {
    const finding_list *findings = &scaling->diagnosis.findings;
    double times[LOSS_COUNT] = {0}, capacity = 1;
    ARRAY_EACH(finding, findings)
        times[finding->kind->loss] += finding->time;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        capacity += idle[loss];
    for (size_t i = 0; i < findings->count; i++) {
        const struct finding *finding = &findings->items[i];
        enum loss loss = finding->kind->loss;
        if (loss == LOSS_OTHER)
            continue;
        struct estimate cpu = cpu_gain(evidence, finding, &evidence->growth.credits[i]);
        double freed = cpu.value + idle[loss] * fraction(finding->time, times[loss]);
        scaling->gains[i] = (struct gain){true, cpu, clamp(freed / capacity, 0, 1)};
    }
}

static void set_losses(struct scaling *scaling, const struct evidence *evidence,
                       const double idle[LOSS_COUNT]) {
    double ideal = (double)scaling->wide->cpus / (double)scaling->narrow->cpus, all = 0;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        all += scaling->losses[loss] = fmax(evidence->growth.losses[loss], 0) + idle[loss];
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        scaling->losses[loss] *= fraction(fmax(ideal - evidence->speedup.value, 0), all);
}

static void drop_slower_data(finding_list *findings) {
    while (findings->count && findings->items[findings->count - 1].kind == &slower_data_kind)
        finding_deinit(&findings->items[--findings->count]);
}

static struct error *compare_widths(struct scaling *scaling, const struct series *series,
                                    struct analysis *analysis, const struct timing *timing) {
    struct evidence evidence = {series, scaling->narrow, scaling->wide,
                                .speedup = scaling->speedups[series->widths.count - 1]};
    AUTO_PROFILE struct profile narrow = {0}, wide = {0};
    TRY(read_narrow_runs(&evidence, &narrow));
    TRY(profile_add(&wide, analysis, timing, &evidence.wide_traits));
    evidence.samples = wide.samples;
    double idle[LOSS_COUNT] = {0};
    TRY(divide_idle_time(analysis, timing, scaling->wide->cpus, idle));
    const timing_list *runs = &scaling->wide->runs;
    const struct timing *plain = &runs->items[typical_run(runs, cpu_per_work)];
    double capacity = (double)scaling->wide->cpus * (double)plain->wall;
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        idle[loss] *= fraction(fmax(capacity - (double)plain->cpu, 0), (double)plain->cpu);
    evidence.busy_machine = fraction(idle[LOSS_BUSY_MACHINE] * (double)plain->cpu, capacity);
    finding_list *findings = &scaling->diagnosis.findings;
    double factor = cpu_per_work(plain) / cpu_per_work(timing);
    double narrow_cpu =
        factor * evidence.cpu_ratio.value / fmax(1 - evidence.narrow_traits.spin, 1e-3);
    struct error *error =
        divide_growth(&(struct run_pair){analysis, timing, &narrow, &wide, narrow_cpu}, findings,
                      &evidence.growth);
    scaling->gains = allocate(findings->count + 1, sizeof *scaling->gains);
    scaling->doubt = error ? NULL : find_doubt(&evidence);
    if (error || scaling->doubt) {
        drop_slower_data(findings);
    } else {
        growth_restate(&evidence.growth, findings, factor);
        set_gains(scaling, &evidence, idle);
        set_losses(scaling, &evidence, idle);
    }
    growth_deinit(&evidence.growth);
    return error;
}

static void add_notes(struct scaling *scaling, const struct series *series) {
    ARRAY_EACH(width, &series->widths)
        if (width->ended_file)
            ARRAY_PUSH(&scaling->notes, explain_ended_run(width));
    if (scaling->doubt)
        return;
    if (scaling->narrow->cpus > 1)
        ARRAY_PUSH(&scaling->notes,
                   format_string("The gains leave out what is lost on %zu CPUs already.",
                                 scaling->narrow->cpus));
    if (rounds_of_both(scaling->narrow, scaling->wide) == 1)
        ARRAY_PUSH(&scaling->notes,
                   copy_string("One round cannot show the noise, so the ranges assume little."));
}

// The one whose cost is nearest to that of the median run without a recorder.
static size_t most_lifelike_recording(const struct width *width) {
    double plain = cpu_per_work(&width->runs.items[typical_run(&width->runs, cpu_per_work)]);
    const struct timing *best = width->recorded.items;
    ARRAY_EACH(run, &width->recorded)
        if (fabs(log(cpu_per_work(run) / plain)) < fabs(log(cpu_per_work(best) / plain)))
            best = run;
    return (size_t)(best - width->recorded.items);
}

struct error *scaling_judge(struct scaling *scaling, const struct series *series) {
    const struct width *wide = scaling->wide = &series->widths.items[series->widths.count - 1];
    scaling->narrow = series->widths.items;
    while (scaling->narrow != wide && (!scaling->narrow->runs.count || scaling->narrow->ended_file))
        scaling->narrow++;
    scaling->speedups = allocate(series->widths.count, sizeof *scaling->speedups);
    for (size_t i = 0; i < series->widths.count; i++)
        scaling->speedups[i] = speedup_of(&series->widths.items[i], scaling->narrow);
    size_t typical = most_lifelike_recording(wide);
    scaling->file = wide->files.items[typical];
    CLEANUP(analysis_cleanup) struct analysis *analysis = NULL;
    TRY(open_run(scaling->file, &analysis));
    TRY(diagnose(analysis, &(struct diagnose_request){0}, &scaling->diagnosis));
    if (scaling->narrow == wide) {
        scaling->gains = allocate(scaling->diagnosis.findings.count + 1, sizeof *scaling->gains);
        scaling->doubt = copy_string("No run on fewer CPUs was finished.");
    } else {
        TRY(compare_widths(scaling, series, analysis, &wide->recorded.items[typical]));
    }
    add_notes(scaling, series);
    return NULL;
}

void scaling_deinit(struct scaling *scaling) {
    free(scaling->speedups);
    diagnosis_deinit(&scaling->diagnosis);
    free(scaling->gains);
    free(scaling->doubt);
    string_list_deinit(&scaling->notes);
}
