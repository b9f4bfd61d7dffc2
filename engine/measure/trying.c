#include "measure/trying.h"

#include "agent/trials/protocol.h"
#include "measure/trials/table.h"

#include <math.h>

// Less than this can come from no more than a longer environment, which moves the stack.
#define LEAST_DIFFERENCE 1.02

struct error *trying_add(struct trying *trying, const char *name) {
    ARRAY_PUSH(&trying->trials, (struct tried){0});
    return trial_init(&trying->trials.items[trying->trials.count - 1].trial, name);
}

static bool explores(const struct trial *trial) {
    return trial->kind->explore && trial->argument;
}

size_t trying_run_count(const struct trying *trying, size_t rounds) {
    size_t count = (trying->trials.count + 1) * (rounds + 1);
    ARRAY_EACH(tried, &trying->trials)
        count += explores(&tried->trial);
    return count;
}

static void read_gauge(struct trial *trial, const number_list *pids, int side) {
    uint64_t sum = 0;
    ARRAY_EACH(pid, pids)
        sum += trial->kind->gauge ? trial->kind->gauge(trial, (uint32_t)*pid) : 0;
    trial->gauges[side] = max_u64(trial->gauges[side], sum);
}

static void inspect_plain_run(void *context, const number_list *pids) {
    struct trying *trying = context;
    ARRAY_EACH(tried, &trying->trials)
        read_gauge(&tried->trial, pids, WITHOUT_TRIAL);
}

static void inspect_trial(void *trial, const number_list *pids) {
    read_gauge(trial, pids, WITH_TRIAL);
}

// These runs are not timed, and warm the caches for those that are.
static struct error *check_trials(struct trying *trying, struct runner *runner) {
    struct timing ignored;
    TRY(runner_run(
        runner, &(struct run_request){"as it is", .inspect = inspect_plain_run, .context = trying},
        &ignored));
    ARRAY_EACH(tried, &trying->trials) {
        struct trial *trial = &tried->trial;
        if (explores(trial))
            TRY(trial->kind->explore(trial, runner));
        AUTO_FREE char *title = format_string("with %s", trial->name);
        AUTO_FREE char *log =
            trial->log ? format_string(TRIAL_LOG_VARIABLE "=%s", trial->log) : NULL;
        AUTO_FREE char **environment = trial_environment(trial, log);
        TRY(runner_run(runner,
                       &(struct run_request){title, .environment = environment,
                                             .inspect = inspect_trial, .context = trial},
                       &ignored));
        trial->took_effect = trial->kind->took_effect(trial);
    }
    return NULL;
}

// Every other round goes backwards, so that a machine that drifts favours neither side.
static struct error *run_round(struct trying *trying, struct runner *runner) {
    size_t count = trying->trials.count;
    AUTO_FREE struct timing *timings = allocate(count + 1, sizeof *timings);
    for (size_t turn = 0; turn <= count; turn++) {
        size_t place = trying->plain.count % 2 ? count - turn : turn;
        const struct trial *trial = place ? &trying->trials.items[place - 1].trial : NULL;
        AUTO_FREE char *title = trial ? format_string("with %s", trial->name) : NULL;
        AUTO_FREE char **environment = trial ? trial_environment(trial, NULL) : NULL;
        TRY(runner_run(runner,
                       &(struct run_request){title ?: "as it is", .environment = environment},
                       &timings[place]));
    }
    ARRAY_PUSH(&trying->plain, timings[0]);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&trying->trials.items[i].runs, timings[i + 1]);
    return NULL;
}

static void judge(struct tried *tried, const timing_list *plain) {
    AUTO_ARRAY real_list speedups = {0}, cpu_ratios = {0};
    for (size_t i = 0; i < plain->count; i++) {
        const struct timing *without = &plain->items[i], *with = &tried->runs.items[i];
        ARRAY_PUSH(&speedups, wall_per_work(without) / wall_per_work(with));
        ARRAY_PUSH(&cpu_ratios, cpu_per_work(with) / cpu_per_work(without));
    }
    struct estimate speedup = tried->speedup = estimate_ratio(&speedups, NINETY_NINE_PERCENT);
    tried->cpu_ratio = estimate_ratio(&cpu_ratios, NINETY_NINE_PERCENT);
    tried->difference = fabs(log(speedup.value)) < log(LEAST_DIFFERENCE) ? NO_MEASURABLE_DIFFERENCE
                        : speedup.low > 1                                ? FASTER
                        : speedup.high < 1                               ? SLOWER
                                                                         : NO_MEASURABLE_DIFFERENCE;
}

struct error *trying_run(struct trying *trying, struct runner *runner, size_t rounds) {
    runner->planned = trying_run_count(trying, rounds);
    struct error *error = check_trials(trying, runner);
    while (!error && trying->plain.count < rounds)
        error = run_round(trying, runner);
    ARRAY_EACH(tried, &trying->trials)
        judge(tried, &trying->plain);
    return error;
}

bool trying_seems_fixed_in_time(const struct trying *trying) {
    bool is_fixed = trying->plain.count > 1 && trying->plain.items[0].rate == 0;
    ARRAY_EACH(tried, &trying->trials)
        is_fixed &= tried->speedup.low > 0.99 && tried->speedup.high < 1.01;
    return is_fixed;
}

void trying_deinit(struct trying *trying) {
    ARRAY_EACH(tried, &trying->trials) {
        trial_deinit(&tried->trial);
        ARRAY_FREE(&tried->runs);
    }
    ARRAY_FREE(&trying->trials);
    ARRAY_FREE(&trying->plain);
}
