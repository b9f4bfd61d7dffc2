#include "measure/scale/idle.h"

#include "base/clock.h"
#include "diagnose/survey.h"

#include <inttypes.h>
#include <math.h>

#define SLICE (10 * MILLISECOND)
#define TEAM_PART 0.9 // where one thread has more of a function, it is that thread's alone

enum {
    MOST_SLICES = 2000
};

struct slice {
    double running, running_alone; // the latter in code that only one thread runs
    double preempted, on_locks, at_barriers;
};

struct slices {
    uint64_t length;
    size_t count;
    struct slice *items;
};

static struct error *find_lone_code(struct analysis *analysis, struct map *lone) {
    const struct catalog *catalog = analysis_catalog(analysis);
    AUTO_TABLE struct table table = {0};
    TRY(ask_run(analysis, NULL, KEYS("STACK_ID", "THREAD_UID"), "cpu", &table));
    CLEANUP(map_deinit) struct map by_thread = {0}, totals = {0};
    for (size_t row = 0; row < table.row_count; row++) {
        uint64_t code = code_of_stack(catalog, key_or_zero(&table, row, 0));
        map_insert(&by_thread, code, key_or_zero(&table, row, 1), NULL)->number +=
            cell(&table, row, 0);
        map_insert(&totals, code, 0, NULL)->number += cell(&table, row, 0);
    }
    for (struct map_entry *part = NULL; (part = map_next(&by_thread, part));)
        if ((double)part->number > TEAM_PART * (double)map_find(&totals, part->key, 0)->number)
            map_insert(lone, part->key, 0, NULL);
    return NULL;
}

static struct error *add_running(struct analysis *analysis, const struct slices *slices) {
    CLEANUP(map_deinit) struct map lone = {0};
    TRY(find_lone_code(analysis, &lone));
    AUTO_FREE char *key = format_string("TSTAMP/%" PRIu64, slices->length);
    AUTO_TABLE struct table table = {0};
    TRY(ask_run(analysis, NULL, KEYS(key, "STACK_ID"), "cpu", &table));
    for (size_t row = 0; row < table.row_count; row++) {
        struct slice *slice =
            &slices->items[min_u64(key_or_zero(&table, row, 0), slices->count - 1)];
        uint64_t code = code_of_stack(analysis_catalog(analysis), key_or_zero(&table, row, 1));
        slice->running += (double)cell(&table, row, 0);
        slice->running_alone += map_find(&lone, code, 0) ? (double)cell(&table, row, 0) : 0;
    }
    return NULL;
}

// A wait is spread evenly over the slices from its start to its end.
static struct error *add_waits(struct analysis *analysis, const struct slices *slices) {
    AUTO_FREE char *first = format_string("TSTAMP/%" PRIu64, slices->length);
    AUTO_FREE char *last = format_string("(TSTAMP+EVT_TIME)/%" PRIu64, slices->length);
    AUTO_TABLE struct table table = {0};
    TRY(ask_run(analysis, NULL, KEYS(first, last, "WAIT_KIND == WAIT_BARRIER"), "sync,preempted",
                &table));
    for (size_t row = 0; row < table.row_count; row++) {
        uint64_t from = min_u64(key_or_zero(&table, row, 0), slices->count - 1);
        uint64_t to = min_u64(max_u64(key_or_zero(&table, row, 1), from), slices->count - 1);
        double part = 1 / (double)(to - from + 1);
        for (struct slice *slice = &slices->items[from]; slice <= &slices->items[to]; slice++) {
            *(key_or_zero(&table, row, 2) ? &slice->at_barriers : &slice->on_locks) +=
                part * (double)cell(&table, row, 0);
            slice->preempted += part * (double)cell(&table, row, 1);
        }
    }
    return NULL;
}

static void take(double *idle, double wanted, double *loss) {
    double taken = fmin(*idle, wanted);
    *idle -= taken;
    *loss += taken;
}

// An idle CPU is put down to a thread that waited, and else to what the running ones were doing.
static void divide_slice(const struct slice *slice, double length, double idle,
                         double losses[LOSS_COUNT]) {
    take(&idle, slice->on_locks, &losses[LOSS_LOCKS]);
    take(&idle, slice->preempted, &losses[LOSS_BUSY_MACHINE]);
    take(&idle, slice->at_barriers, &losses[LOSS_IMBALANCE]);
    take(&idle, idle * (1 - fmin(slice->running / length, 1)), &losses[LOSS_SLEEP]);
    take(&idle, idle * fraction(slice->running_alone, slice->running), &losses[LOSS_SERIAL]);
    losses[LOSS_IMBALANCE] += idle;
}

struct error *divide_idle_time(struct analysis *analysis, const struct timing *timing, size_t cpus,
                               double shares[LOSS_COUNT]) {
    uint64_t length = max_u64(SLICE, timing->wall / MOST_SLICES);
    size_t count = max_u64(timing->wall / length, 1);
    AUTO_FREE struct slice *items = allocate(count + 1, sizeof *items);
    struct slices slices = {length, count + 1, items}; // the last, a partial one, is left out
    TRY(add_running(analysis, &slices));
    TRY(add_waits(analysis, &slices));
    double sampled = 0, all_idle = 0;
    for (size_t i = 0; i < slices.count; i++)
        sampled += items[i].running;
    double unsampled = fmax(fraction((double)timing->cpu, sampled), 1);
    for (size_t i = 0; i < count; i++) {
        items[i].running *= unsampled;
        items[i].running_alone *= unsampled;
        double idle = fmax((double)(cpus * length) - items[i].running, 0);
        divide_slice(&items[i], (double)length, idle, shares);
        all_idle += idle;
    }
    for (enum loss loss = 0; loss < LOSS_COUNT; loss++)
        shares[loss] = all_idle > 0 ? shares[loss] / all_idle : loss == LOSS_IMBALANCE;
    return NULL;
}
