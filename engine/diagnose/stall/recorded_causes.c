// The cause of each pause, where the recording tells who held the lock or ended the waits.
#include "diagnose/stall/pauses.h"
#include "query/run/scan.h"

#define LEAST_BLAME 0.4      // of a pause's length
#define LEAST_ONE_THREAD 0.6 // of its blame; else the lock changed hands

enum {
    TIME,
    AMOUNT,
    THREAD,
    STACK,
    STATE,
    IS_OWNER,
    COLUMNS
};

struct charge {
    uint64_t pause;
    uint64_t values[COLUMNS];
};

typedef ARRAY(struct charge) charge_list;

static struct error *collect_charges(const struct survey *survey, const char *thing,
                                     const pause_list *pauses, charge_list *charges) {
    static const char *const columns[COLUMNS] = {
        "TSTAMP", "PERIOD", "THREAD_UID", "STACK_ID", "BLAME_STATE", "HOLDER_SEEN == SEEN_OWNING"};
    AUTO_FREE char *filter = format_string("KIND == KIND_BLAME && KNOWN(BLAME_STATE) && %s", thing);
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(survey->analysis, &(struct scan_request){filter, columns, COLUMNS}, &scan));
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        for (size_t row = 0; row < batch.rows; row++) {
            const struct pause *pause = pause_at(pauses, batch.columns[TIME].values[row]);
            if (!pause)
                continue;
            struct charge charge = {(uint64_t)(pause - pauses->items)};
            for (size_t column = 0; column < COLUMNS; column++)
                charge.values[column] = batch.columns[column].values[row];
            ARRAY_PUSH(charges, charge);
        }
    } while (batch.rows);
    ARRAY_SORT(charges, compare_numbers);
    return NULL;
}

// Keeps the charges that have the column's costliest value, and returns their share.
static double keep_costliest(struct charge *charges, size_t *count, size_t column) {
    CLEANUP(map_deinit) struct map sums = {0};
    uint64_t all = 0, most = 0, costliest = 0;
    for (size_t i = 0; i < *count; i++) {
        uint64_t sum = map_insert(&sums, charges[i].values[column], 0, NULL)->number +=
            charges[i].values[AMOUNT];
        costliest = sum > most ? charges[i].values[column] : costliest;
        most = max_u64(most, sum);
        all += charges[i].values[AMOUNT];
    }
    size_t kept = 0;
    for (size_t i = 0; i < *count; i++)
        if (charges[i].values[column] == costliest)
            charges[kept++] = charges[i];
    *count = kept;
    return fraction((double)most, (double)all);
}

static void explain(struct pause *pause, struct charge *charges, size_t count) {
    static const enum cause_kind kinds[BLAME_STATE_COUNT] = {[BLAME_RUNNING] = CAUSE_RUNNER,
                                                             [BLAME_SLEEPING] = CAUSE_SLEEPER,
                                                             [BLAME_QUEUING] = CAUSE_PREEMPTED};
    uint64_t blame = 0;
    for (size_t i = 0; i < count; i++)
        blame += charges[i].values[AMOUNT];
    if (!blame || (double)blame < LEAST_BLAME * (double)(pause->end - pause->start))
        return;
    bool is_one_thread = keep_costliest(charges, &count, THREAD) >= LEAST_ONE_THREAD;
    keep_costliest(charges, &count, STATE);
    keep_costliest(charges, &count, STACK);
    // An owner that was seen once may have let go, and taken the lock again, many times.
    if (pause->cause.kind == CAUSE_BUSY_LOCK && charges->values[IS_OWNER])
        return;
    // On a crowded machine, a thread that runs throughout is mostly waiting for a CPU.
    enum cause_kind kind = kinds[charges->values[STATE]];
    if (kind == CAUSE_PREEMPTED && pause->cause.kind == CAUSE_RUNNER &&
        pause->cause.thread == charges->values[THREAD])
        kind = CAUSE_RUNNER;
    if (pause->cause.thread != charges->values[THREAD] || !pause->cause.start)
        pause->cause.start = pause->start;
    pause->cause.kind = is_one_thread ? kind : CAUSE_BUSY_LOCK;
    pause->cause.thread = charges->values[THREAD];
    pause->cause.stack = kind == CAUSE_SLEEPER ? charges->values[STACK] : 0;
    pause->cause.is_recorded = true;
}

struct error *pauses_read_causes(const struct survey *survey, const char *thing,
                                 pause_list *pauses) {
    if (!survey_has(survey, COLUMN_BLAME_STATE))
        return NULL;
    AUTO_ARRAY charge_list charges = {0};
    TRY(collect_charges(survey, thing, pauses, &charges));
    for (size_t first = 0, end; first < charges.count; first = end) {
        uint64_t pause = charges.items[first].pause;
        end = ARRAY_COUNT_LEADING(charge, &charges, charge->pause <= pause);
        explain(&pauses->items[pause], &charges.items[first], end - first);
    }
    return NULL;
}
