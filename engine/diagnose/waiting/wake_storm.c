// A wake-up storm: one call wakes many threads, which spend their time on going back to sleep.
#include "base/clock.h"
#include "diagnose/locations.h"
#include "diagnose/waiting/calls.h"
#include "diagnose/waiting/crowd.h"
#include "diagnose/waiting/holders.h"
#include "diagnose/waiting/stack_groups.h"
#include "diagnose/words.h"
#include "query/run/scan.h"

enum {
    CALLS_EXAMINED = 3,
    LEAST_WAKES = 500,
    THREADS_READ = 4096,
    STACKS_READ = 5000,
    SLEEPS_READ = 16,
    WAKES_READ = 100000,
    BURST_GAP_US = 20,
};

#define LEAST_FAN_OUT 2.5 // threads that one call wakes
#define LEAST_FUTILE 0.4  // of the CPU time of the woken threads and of the call
#define LEAST_SHARE 0.15
#define LEAST_SHARE_OF_RUN 0.05

struct storm {
    const struct stack_group *call;
    char *wakes, *threads, *sleeps; // clauses
    number_list sleep_stacks;
    uint64_t count, woken;
    bool is_broadcast;
    double fan_out;
    uint64_t cpu, futile; // of the woken threads
    uint64_t waking;      // the CPU time of the call
};

static void storm_deinit(struct storm *storm) {
    free(storm->wakes);
    free(storm->threads);
    free(storm->sleeps);
    ARRAY_FREE(&storm->sleep_stacks);
}

static struct error *find_sleepers(const struct survey *survey, struct storm *storm) {
    AUTO_TABLE struct table kinds = {0};
    TRY(survey_ask(survey, (struct question){storm->wakes, {"IS_BROADCAST"}, "wakes", 1}, &kinds));
    storm->count = total(&kinds, 0);
    storm->is_broadcast = key_or_zero(&kinds, 0, 0);
    AUTO_ARRAY number_list woken = {0};
    TRY(costliest_values(survey, storm->wakes, "WAITER_UID", "wakes", THREADS_READ, &woken));
    storm->woken = woken.count;
    storm->threads = among_clause("THREAD_UID", &woken);

    // When only some are sampled, few wake-ups meet their sleeps; but a futex's address joins them.
    AUTO_ARRAY number_list addresses = {0};
    TRY(costliest_values(survey, storm->wakes, "VADDR", "wakes", SLEEPS_READ, &addresses));
    AUTO_FREE char *there = among_clause("VADDR", &addresses);
    AUTO_FREE char *asleep_there = format_string("%s && %s", storm->threads, there);
    if (addresses.count)
        TRY(costliest_values(survey, asleep_there, "STACK_ID", "blocked", SLEEPS_READ,
                             &storm->sleep_stacks));
    if (!storm->sleep_stacks.count)
        TRY(costliest_values(survey, storm->wakes, "WAITER_STACK", "wakes", SLEEPS_READ,
                             &storm->sleep_stacks));
    AUTO_FREE char *stacks = among_clause("STACK_ID", &storm->sleep_stacks);
    storm->sleeps = format_string("%s && %s", storm->threads, stacks);
    return NULL;
}

// A broadcast wakes all who sleep there, so as many as do on average.
static struct error *count_sleepers(const struct survey *survey, struct storm *storm) {
    AUTO_TABLE struct table lives = {0}, sleeps = {0};
    TRY(survey_ask(survey, (struct question){storm->threads, .metrics = "cpu,blocked,preempted"},
                   &lives));
    TRY(survey_ask(survey, (struct question){storm->sleeps, .metrics = "blocked,idle"}, &sleeps));
    double life = (double)(total(&lives, 0) + total(&lives, 1) + total(&lives, 2));
    storm->fan_out = (double)storm->woken *
                     fraction((double)max_u64(total(&sleeps, 0), total(&sleeps, 1)), life);
    return NULL;
}

struct moment {
    uint64_t thread, time;
};

static int compare_moments(const void *left_item, const void *right_item) {
    const struct moment *left = left_item, *right = right_item;
    return THREE_WAY(left->thread, right->thread) ?: THREE_WAY(left->time, right->time);
}

// A write to a pipe or a socket wakes its pollers in one burst, which shows where all are recorded.
static struct error *count_bursts(const struct survey *survey, struct storm *storm) {
    AUTO_FREE char *clause = format_string("%s && PERIOD == 1 && !KNOWN(VADDR)", storm->wakes);
    AUTO_FREE char *filter = survey_filter(survey, clause);
    static const char *const columns[] = {"THREAD_UID", "TSTAMP"};
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(survey->analysis, &(struct scan_request){filter, columns, COUNT_OF(columns)},
                  &scan));
    AUTO_ARRAY ARRAY(struct moment) wakes = {0};
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        for (size_t row = 0; row < batch.rows; row++)
            ARRAY_PUSH(&wakes,
                       (struct moment){batch.columns[0].values[row], batch.columns[1].values[row]});
    } while (batch.rows && wakes.count < WAKES_READ);
    ARRAY_SORT(&wakes, compare_moments);
    uint64_t bursts = 0;
    ARRAY_EACH(wake, &wakes)
        bursts += wake == wakes.items || wake->thread != wake[-1].thread ||
                  wake->time - wake[-1].time > BURST_GAP_US * MICROSECOND;
    storm->fan_out = fraction((double)wakes.count, (double)bursts);
    return NULL;
}

static struct error *measure_cost(const struct survey *survey, struct storm *storm) {
    const struct catalog *catalog = survey->catalog;
    uint64_t call = own_call_of(catalog, storm->call->stacks.items[0]);
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey,
                   (struct question){NULL, {"STACK_ID", storm->threads}, "cpu", STACKS_READ},
                   &stacks));
    for (size_t row = 0; row < stacks.row_count; row++) {
        uint64_t stack = key_or_zero(&stacks, row, 0), time = cell(&stacks, row, 0);
        if (own_call_of(catalog, stack) == call) {
            storm->waking += time;
        } else if (key_or_zero(&stacks, row, 1)) {
            storm->cpu += time;
            if (is_in_sync_call(catalog, stack) ||
                is_at_one_of(catalog, &storm->sleep_stacks, stack))
                storm->futile += time;
        }
    }
    return NULL;
}

static struct error *name_condition(struct survey *survey, struct finding *finding,
                                    const struct storm *storm) {
    AUTO_TABLE struct table conditions = {0};
    TRY(survey_ask(
        survey, (struct question){storm->wakes, {survey->memory_key, "BACKING_ADDR"}, "wakes", 1},
        &conditions));
    if (!conditions.rows[0].keys[1].known)
        return NULL;
    return survey_claim_lock(survey, finding, row_location(&conditions, 0));
}

static void describe(const struct survey *survey, struct finding *finding,
                     const struct storm *storm) {
    AUTO_FREE char *call = code_phrase(survey->catalog, storm->call->stacks.items[0]);
    AUTO_FREE char *condition =
        finding->address.form == AS_NOTHING ? NULL : finding_subject(finding, "condition");
    text_format(&finding->summary,
                "%s%s wakes about %.0f threads at a time%s%s, %s in all. They find %s "
                "to do: %.0f%% of their CPU time goes on waking up and going back to sleep.",
                storm->is_broadcast ? "A broadcast in " : "", call, storm->fan_out,
                condition ? " on " : "", condition ?: "",
                show_counted(storm->count, "wake-up").text,
                2 * storm->futile >= storm->cpu ? "little or nothing" : "too little",
                100 * fraction((double)storm->futile, (double)storm->cpu));
    text_add(
        &finding->advice,
        storm->is_broadcast
            ? ADVICE_FOR_A_BROADCAST
            : "Let one thread wake for each event: use EPOLLEXCLUSIVE or EPOLLONESHOT, block in "
              "the read itself, or give each thread a descriptor of its own.");
    finding_add_value(finding, "wakes", COUNT_VALUE(storm->count));
    finding_add_value(finding, "fan_out", COUNT_VALUE((uint64_t)(storm->fan_out + 0.5)));
    finding_add_value(finding, "threads", COUNT_VALUE(storm->woken));
    finding_add_value(finding, "broadcast", TRUTH_VALUE(storm->is_broadcast));
    finding_add_value(finding, "futile", TIME_VALUE(storm->futile));
    finding_add_value(finding, "waking", TIME_VALUE(storm->waking));
    finding_add_value(finding, "wakers_recorded", TRUTH_VALUE(true));
}

static struct error *judge_call(struct survey *survey, const struct stack_group *call) {
    CLEANUP(storm_deinit) struct storm storm = {call};
    AUTO_FREE char *stacks = among_clause("STACK_ID", &call->stacks);
    storm.wakes = format_string("KIND == KIND_WAKE && %s", stacks);
    TRY(find_sleepers(survey, &storm));
    if (!storm.sleep_stacks.count)
        return NULL;
    TRY(storm.is_broadcast ? count_sleepers(survey, &storm) : count_bursts(survey, &storm));
    if (storm.fan_out < LEAST_FAN_OUT)
        return NULL;
    TRY(measure_cost(survey, &storm));
    double lost = (double)(storm.futile + storm.waking) * (1 - 1 / storm.fan_out);
    if ((double)(storm.futile + storm.waking) < LEAST_FUTILE * (double)(storm.cpu + storm.waking) ||
        lost < LEAST_SHARE * survey->busy ||
        lost < LEAST_SHARE_OF_RUN * (double)(survey->range.to - survey->range.from))
        return NULL;
    AUTO_FREE char *clause = format_string("%s || %s", storm.wakes, storm.threads);
    struct finding *finding = survey_add_finding(survey, &wake_storm_kind, lost, clause);
    finding->report_options = copy_string("--by Function,Lock --metrics wakes,cpu");
    TRY(name_condition(survey, finding, &storm));
    describe(survey, finding, &storm);
    uint64_t top;
    TRY(exhibit_code(survey, finding, "Who wakes them", storm.wakes, "wakes", &top));
    exhibit_stack(survey, finding, "sleep_stack", "Where they sleep", storm.sleep_stacks.items[0]);
    TRY(costliest_values(survey, storm.sleeps, "SYSCALL_ID", "blocked", 1, &survey->storm_calls));
    TRY(costliest_values(survey, storm.wakes, "SYSCALL_ID", "wakes", 1, &survey->storm_calls));
    return claim_mutex_of_crowd(survey, storm.threads, &storm.sleep_stacks);
}

struct error *find_wake_storms(struct survey *survey) {
    if (!survey_has(survey, COLUMN_WAITER))
        return look_for_crowd(survey);
    CLEANUP(stack_groups_deinit) stack_groups calls = {0};
    TRY(group_stacks(survey,
                     "KNOWN(WAITER_UID) && !(KNOWN(WAIT_KIND) && WAIT_KIND == WAIT_BARRIER)",
                     "wakes", 1, &calls));
    for (size_t i = 0; i < calls.count && i < CALLS_EXAMINED; i++)
        if (calls.items[i].cost >= LEAST_WAKES)
            TRY(judge_call(survey, &calls.items[i]));
    return NULL;
}
