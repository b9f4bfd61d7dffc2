#include "views/timeline.h"

#include "base/key_index.h"
#include "base/map.h"
#include "base/row_lists.h"
#include "base/simd.h"
#include "expr/tokens.h"
#include "expr/vector.h"
#include "query/notes.h"
#include "views/timeline_events.h"

#include <string.h>

struct worker {
    struct key_index uids; // of the threads that it has seen
    number_list threads;   // by those numbers, from 1
    bool *seen;            // for each thread of the catalog
    struct time_range extent;
    struct timeline_bin *bins; // for each shown row, and last for all the other threads
    uint64_t *unplaced;        // for each of those: ns of waits that sampled ones stand for
    bool saw_sampled_interval;
    size_t bin; // the last one used: events come nearly in order of time
    struct time_range bin_range;
};

struct binning {
    struct analysis *analysis;
    struct timeline *timeline;
    size_t thread_count; // with thread 0
    uint64_t *uid_of_thread;
    struct map thread_of_uid;
    size_t *row_of_thread; // row_count for one that is not shown
    traced_waits waits;
    struct worker *workers;
    unsigned worker_count;
};

static void binning_init(struct binning *binning, struct analysis *analysis,
                         struct timeline *timeline) {
    const struct catalog *catalog = analysis_catalog(analysis);
    size_t count = catalog_last_id(catalog, TABLE_THREADS) + 1;
    *binning = (struct binning){
        .analysis = analysis,
        .timeline = timeline,
        .thread_count = count,
        .uid_of_thread = thread_uids(catalog),
        .row_of_thread = allocate(count, sizeof(size_t)),
        .worker_count = analysis_worker_count(analysis),
    };
    for (size_t thread = 1; thread < count; thread++) {
        uint64_t uid = binning->uid_of_thread[thread];
        if (uid != NO_NUMBER)
            map_insert(&binning->thread_of_uid, uid, 0, NULL)->number = thread;
    }
    binning->workers = allocate(binning->worker_count, sizeof(struct worker));
    for (unsigned index = 0; index < binning->worker_count; index++) {
        binning->workers[index].seen = allocate(count, sizeof(bool));
        binning->workers[index].extent.from = UINT64_MAX;
        ARRAY_PUSH(&binning->workers[index].threads, 0);
    }
}

static void binning_deinit(struct binning *binning) {
    for (unsigned index = 0; index < binning->worker_count; index++) {
        key_index_deinit(&binning->workers[index].uids);
        ARRAY_FREE(&binning->workers[index].threads);
        free(binning->workers[index].seen);
        free(binning->workers[index].bins);
        free(binning->workers[index].unplaced);
    }
    free(binning->workers);
    free(binning->uid_of_thread);
    free(binning->row_of_thread);
    map_deinit(&binning->thread_of_uid);
    ARRAY_FREE(&binning->waits);
}

static inline size_t find_thread(const struct binning *binning, struct worker *worker,
                                 uint64_t uid) {
    size_t number = key_index_add(&worker->uids, uid);
    if (number == worker->threads.count) {
        const struct map_entry *entry = map_find(&binning->thread_of_uid, uid, 0);
        ARRAY_PUSH(&worker->threads, entry ? entry->number : 0);
        worker->seen[worker->threads.items[number]] = true;
    }
    return worker->threads.items[number];
}

static bool thread_was_seen(const struct binning *binning, size_t thread) {
    for (unsigned index = 0; index < binning->worker_count; index++)
        if (binning->workers[index].seen[thread])
            return true;
    return false;
}

static bool saw_sampled_interval(const struct binning *binning) {
    for (unsigned index = 0; index < binning->worker_count; index++)
        if (binning->workers[index].saw_sampled_interval)
            return true;
    return false;
}

// Reads a row of a batch; false when it has no place on this timeline.
__attribute__((always_inline)) static inline bool read_stretch(const struct timeline *timeline,
                                                               const struct scan_batch *batch,
                                                               size_t row,
                                                               struct stretch *stretch) {
    *stretch = stretch_of(batch->columns, row);
    bool drawn = stretch->kind == KIND_CLOCK || is_interval(stretch->kind) ||
                 (timeline->marks_samples && kind_is(stretch->kind, KINDS_SAMPLED));
    stretch->range.from = max_u64(stretch->range.from, timeline->range.from);
    stretch->range.to = min_u64(stretch->range.to, timeline->range.to);
    return drawn && batch->columns[STRETCH_TSTAMP].known[row] &&
           stretch->range.from < stretch->range.to;
}

// Most of a batch is plain: samples of threads met before, which lie wholly in one range of time.
// Those are dealt with together, and only the rest one by one.
struct sorted_batch {
    uint64_t numbers[BATCH_ROWS]; // of the threads, in the worker's index
    uint64_t lengths[BATCH_ROWS]; // 0 for the rest
    struct time_range extent;     // of the plain rows
    uint16_t rest[BATCH_ROWS];
    size_t rest_count;
};

VECTORIZED static void measure_plain_rows(const struct scan_batch *batch, value_set kinds,
                                          struct time_range range,
                                          struct sorted_batch *restrict sorted,
                                          uint64_t *restrict is_other) {
    const struct scan_column *columns = batch->columns;
    struct scan_column time = columns[STRETCH_TSTAMP], period = columns[STRETCH_PERIOD];
    const uint64_t *kind = columns[STRETCH_KIND].values;
    const uint8_t *has_thread = columns[STRETCH_THREAD].known;
    uint64_t first = UINT64_MAX, last = 0, count = batch->rows;
    for (size_t row = 0; row < count; row++) {
        uint64_t if_clock = -(uint64_t)(kind[row] == KIND_CLOCK);
        uint64_t length = 1 + ((period.values[row] - period.known[row]) & if_clock);
        uint64_t from = time.values[row] - min_u64(time.values[row], length & if_clock),
                 to = from + length;
        uint64_t is_plain = kinds >> kind[row] & (time.known[row] & has_thread[row]) &
                            (uint64_t)(sorted->numbers[row] != 0) & (uint64_t)(from >= range.from) &
                            (uint64_t)(from < to) & (uint64_t)(to <= range.to);
        sorted->lengths[row] = length & -is_plain;
        is_other[row] = is_plain ^ 1;
        first = min_u64(first, from | (is_plain - 1));
        last = max_u64(last, to & -is_plain);
    }
    sorted->extent = (struct time_range){first, last};
}

static void sort_batch(const struct timeline *timeline, const struct worker *worker,
                       const struct scan_batch *batch, struct time_range range,
                       struct sorted_batch *sorted) {
    value_set instants = kinds_with(KINDS_SAMPLED) & ~kinds_with(KINDS_INTERVAL);
    uint64_t is_other[BATCH_ROWS];
    key_index_find_all(&worker->uids, batch->columns[STRETCH_THREAD].values, 0, batch->rows,
                       sorted->numbers);
    measure_plain_rows(batch, VALUE_BIT(KIND_CLOCK) | (timeline->marks_samples ? instants : 0),
                       range, sorted, is_other);
    sorted->rest_count = rows_of_values(is_other, batch->rows, 0, sorted->rest);
}

static struct error *survey_batch(void *context, unsigned index, const struct scan_batch *batch) {
    const struct binning *binning = context;
    struct worker *worker = &binning->workers[index];
    struct sorted_batch sorted;
    sort_batch(binning->timeline, worker, batch, binning->timeline->range, &sorted);
    struct time_range extent = {min_u64(worker->extent.from, sorted.extent.from),
                                max_u64(worker->extent.to, sorted.extent.to)};
    EACH(row, sorted.rest, sorted.rest_count) {
        struct stretch stretch;
        if (!read_stretch(binning->timeline, batch, *row, &stretch))
            continue;
        find_thread(binning, worker, stretch.thread_uid);
        extent.from = min_u64(extent.from, stretch.range.from);
        extent.to = max_u64(extent.to, stretch.range.to);
    }
    worker->extent = extent;
    return NULL;
}

static struct time_range surveyed_extent(const struct binning *binning) {
    struct time_range extent = {UINT64_MAX, 0};
    for (unsigned index = 0; index < binning->worker_count; index++) {
        extent.from = min_u64(extent.from, binning->workers[index].extent.from);
        extent.to = max_u64(extent.to, binning->workers[index].extent.to);
    }
    if (extent.from < extent.to / 50)
        extent.from = 0;
    return extent.to ? extent : (struct time_range){0};
}

static inline void add_time(const struct timeline *timeline, struct worker *worker,
                            struct timeline_bin *bins, const struct stretch *stretch,
                            struct time_range part) {
    while (part.from < part.to) {
        if (part.from < worker->bin_range.from || part.from >= worker->bin_range.to) {
            worker->bin = (part.from - timeline->range.from) / timeline->bin_width;
            worker->bin_range.from = timeline->range.from + worker->bin * timeline->bin_width;
            worker->bin_range.to = add_saturating(worker->bin_range.from, timeline->bin_width);
        }
        uint64_t end = min_u64(part.to, worker->bin_range.to);
        bins[worker->bin].time[stretch->state] += (end - part.from) * stretch->weight;
        if (stretch->kind == KIND_WAIT && stretch->weight > 1)
            worker->unplaced[bins - worker->bins + worker->bin] +=
                (end - part.from) * (stretch->weight - 1);
        part.from = end;
    }
}

static void add_time_outside_waits(const struct binning *binning, struct worker *worker,
                                   struct timeline_bin *bins, const struct stretch *stretch) {
    const traced_waits *waits = &binning->waits;
    struct time_range rest = stretch->range;
    for (size_t index = traced_waits_search(waits, stretch->thread_uid, rest.from);
         index < waits->count; index++) {
        const struct traced_wait *wait = &waits->items[index];
        if (wait->thread_uid != stretch->thread_uid || wait->range.from >= rest.to)
            break;
        add_time(binning->timeline, worker, bins, stretch,
                 (struct time_range){rest.from, wait->range.from});
        rest.from = wait->range.to;
    }
    add_time(binning->timeline, worker, bins, stretch, rest);
}

// Adds the plain rows of the bin that was used last.
static void add_plain_rows(const struct binning *binning, struct worker *worker,
                           const struct scan_batch *batch, struct sorted_batch *sorted) {
    const struct timeline *timeline = binning->timeline;
    struct time_range range = {worker->bin_range.from,
                               min_u64(worker->bin_range.to, timeline->range.to)};
    // A traced wait may hide part of any sample.
    sort_batch(timeline, worker, batch, binning->waits.count ? (struct time_range){0} : range,
               sorted);
    const uint64_t *is_spin = batch->columns[STRETCH_IS_SPIN].values,
                   *threads = worker->threads.items;
    const size_t *row_of_thread = binning->row_of_thread;
    struct timeline_bin *bins = worker->bins + worker->bin;
    size_t count = sorted->rest_count < batch->rows ? batch->rows : 0,
           bin_count = timeline->bin_count;
    for (size_t row = 0; row < count; row++)
        bins[row_of_thread[threads[sorted->numbers[row]]] * bin_count]
            .time[is_spin[row] ? STATE_SPINNING : STATE_RUNNING] += sorted->lengths[row];
}

static struct error *bin_batch(void *context, unsigned index, const struct scan_batch *batch) {
    const struct binning *binning = context;
    const struct timeline *timeline = binning->timeline;
    struct worker *worker = &binning->workers[index];
    if (!worker->bins) {
        size_t count = (timeline->row_count + 1) * timeline->bin_count;
        worker->bins = allocate(count, sizeof *worker->bins);
        worker->unplaced = allocate(count, sizeof *worker->unplaced);
    }
    struct sorted_batch sorted;
    add_plain_rows(binning, worker, batch, &sorted);
    EACH(row, sorted.rest, sorted.rest_count) {
        struct stretch stretch;
        if (!read_stretch(timeline, batch, *row, &stretch))
            continue;
        size_t thread = find_thread(binning, worker, stretch.thread_uid);
        struct timeline_bin *bins =
            worker->bins + binning->row_of_thread[thread] * timeline->bin_count;
        if (stretch.weight > 1)
            worker->saw_sampled_interval = true;
        bool is_wait = stretch.state == STATE_LOCK_WAIT || stretch.state == STATE_IDLE;
        if (is_wait || !binning->waits.count)
            add_time(timeline, worker, bins, &stretch, stretch.range);
        else
            add_time_outside_waits(binning, worker, bins, &stretch);
    }
    return NULL;
}

// Without a survey every thread gets a row, and those that stay empty are dropped afterwards.
static struct error *choose_rows(struct binning *binning, const struct timeline_request *request,
                                 bool surveyed) {
    struct timeline *timeline = binning->timeline;
    timeline->rows = allocate(binning->thread_count, sizeof *timeline->rows);
    size_t passed = 0;
    for (size_t step = 1; step <= binning->thread_count; step++) {
        size_t thread = step % binning->thread_count; // the unknown one comes last
        if (surveyed && (!thread_was_seen(binning, thread) || passed++ < request->offset ||
                         (request->limit && timeline->row_count == request->limit)))
            continue;
        timeline->rows[timeline->row_count++] = (struct timeline_row){
            .thread = thread, .thread_uid = {binning->uid_of_thread[thread], thread != 0}};
    }
    for (size_t thread = 0; thread < binning->thread_count; thread++)
        binning->row_of_thread[thread] = timeline->row_count;
    for (size_t row = 0; row < timeline->row_count; row++)
        binning->row_of_thread[timeline->rows[row].thread] = row;
    if (timeline->row_count * timeline->bin_count > TIMELINE_CELLS_LIMIT)
        return error_usage("%zu threads are too many for one timeline; filter, or limit it to %zu",
                           timeline->row_count, TIMELINE_CELLS_LIMIT / timeline->bin_count);
    return NULL;
}

static void add_bin(struct timeline_bin *sum, const struct timeline_bin *more) {
    for (int state = 0; state < STATE_COUNT; state++)
        sum->time[state] += more->time[state];
}

static void gather_row(const struct binning *binning, size_t index, struct timeline_row *row) {
    struct timeline *timeline = binning->timeline;
    row->bins = allocate(timeline->bin_count, sizeof *row->bins);
    uint64_t unplaced = 0;
    for (size_t bin = 0; bin < timeline->bin_count; bin++) {
        struct timeline_bin *sum = &row->bins[bin];
        for (unsigned number = 0; number < binning->worker_count; number++) {
            const struct worker *worker = &binning->workers[number];
            if (!worker->bins)
                continue;
            add_bin(sum, &worker->bins[index * timeline->bin_count + bin]);
            unplaced += worker->unplaced[index * timeline->bin_count + bin];
        }
        // The waits that a sampled one stands for have no times, so they hide the next sleeps.
        uint64_t hidden = min_u64(unplaced, sum->time[STATE_BLOCKED]);
        sum->time[STATE_BLOCKED] -= hidden;
        unplaced -= hidden;
        if (timeline->marks_samples && (sum->time[STATE_RUNNING] || sum->time[STATE_SPINNING])) {
            sum->time[STATE_RUNNING] = timeline->bin_width;
            sum->time[STATE_SPINNING] = 0;
        }
        add_bin(&row->total, sum);
        add_bin(&timeline->all.bins[bin], sum);
    }
    add_bin(&timeline->all.total, &row->total);
}

static void gather_rows(const struct binning *binning) {
    struct timeline *timeline = binning->timeline;
    timeline->all.bins = allocate(timeline->bin_count, sizeof(struct timeline_bin));
    struct timeline_row others = {0};
    gather_row(binning, timeline->row_count, &others);
    free(others.bins);

    size_t kept = 0;
    for (size_t index = 0; index < timeline->row_count; index++) {
        if (!thread_was_seen(binning, timeline->rows[index].thread))
            continue;
        timeline->rows[kept] = timeline->rows[index];
        gather_row(binning, index, &timeline->rows[kept++]);
    }
    timeline->row_count = kept;
    for (size_t thread = 0; thread < binning->thread_count; thread++)
        timeline->threads += thread_was_seen(binning, thread);
}

static void describe_recording(struct analysis *analysis, struct timeline *timeline) {
    static const char *const metrics[STATE_COUNT] = {
        [STATE_RUNNING] = "cpu", [STATE_SPINNING] = "cpu",    [STATE_LOCK_WAIT] = "sync",
        [STATE_IDLE] = "idle",   [STATE_BLOCKED] = "blocked", [STATE_PREEMPTED] = "preempted",
    };
    for (int state = 0; state < STATE_COUNT; state++)
        timeline->recorded[state] = analysis_has_metric(analysis, metrics[state]);
    timeline->marks_samples = !timeline->recorded[STATE_RUNNING];
    if (!recorded_time_range(analysis).to) {
        note_add(&timeline->notes, "No event has a time, so there is no timeline.");
        return;
    }
    if (timeline->marks_samples)
        note_add(&timeline->notes,
                 "CPU time was not recorded: \"running\" marks where there are samples.");
    if (!timeline->recorded[STATE_BLOCKED])
        note_add(&timeline->notes, "Thread states were not recorded: time off the CPU is blank.");
    else if (!timeline->recorded[STATE_LOCK_WAIT])
        note_add(&timeline->notes,
                 "Lock waits show as blocked; record with --sync to tell them apart.");
}

static struct error *fill_timeline(struct analysis *analysis,
                                   const struct timeline_request *request,
                                   struct timeline *timeline) {
    CLEANUP(binning_deinit) struct binning binning;
    binning_init(&binning, analysis, timeline);
    bool fits = !request->range.to;
    bool surveyed = fits || request->offset ||
                    binning.thread_count * request->bins > TIMELINE_CELLS_LIMIT ||
                    (request->limit && binning.thread_count > request->limit);
    timeline->range = fits ? (struct time_range){0, UINT64_MAX} : request->range;
    if (surveyed)
        TRY(scan_stretches(analysis, request->filter, NULL, timeline->range, survey_batch,
                           &binning));
    if (fits)
        timeline->range = surveyed_extent(&binning);
    uint64_t span = timeline->range.to - timeline->range.from;
    if (!span)
        return NULL;
    timeline->bin_width = (span - 1) / request->bins + 1;
    timeline->bin_count = (span - 1) / timeline->bin_width + 1;

    TRY(choose_rows(&binning, request, surveyed));
    TRY(traced_waits_collect(analysis, request->filter, timeline->range, &binning.waits));
    TRY(scan_stretches(analysis, request->filter, NULL, timeline->range, bin_batch, &binning));
    gather_rows(&binning);
    if (saw_sampled_interval(&binning))
        note_add(&timeline->notes,
                 "Short intervals were sampled, so rows have gaps and totals are estimates.");
    return NULL;
}

struct error *timeline_run(struct analysis *analysis, const struct timeline_request *request,
                           struct timeline *timeline) {
    *timeline = (struct timeline){0};
    if (request->bins < 1 || request->bins > TIMELINE_BINS_LIMIT)
        return error_usage("a timeline has from 1 to %d bins", TIMELINE_BINS_LIMIT);
    if (request->range.to && request->range.to <= request->range.from)
        return error_usage("a timeline must end after it starts");
    // Checked alone, so that a caret points into the user's own text.
    if (request->filter && *request->filter)
        TRY(analysis_check(analysis, request->filter));
    timeline->filter = copy_string(request->filter ? request->filter : "");
    describe_recording(analysis, timeline);
    note_missing_events(analysis, &timeline->notes);
    struct error *error = fill_timeline(analysis, request, timeline);
    if (error)
        timeline_deinit(timeline);
    return error;
}

void timeline_deinit(struct timeline *timeline) {
    for (size_t row = 0; row < timeline->row_count; row++)
        free(timeline->rows[row].bins);
    free(timeline->rows);
    free(timeline->all.bins);
    free(timeline->filter);
    string_list_deinit(&timeline->notes);
    *timeline = (struct timeline){0};
}

enum thread_state timeline_main_state(const struct timeline_bin *bin) {
    enum thread_state longest = STATE_RUNNING;
    for (enum thread_state state = STATE_RUNNING; state < STATE_COUNT; state++)
        if (bin->time[state] > bin->time[longest])
            longest = state;
    return bin->time[longest] ? longest : STATE_COUNT;
}
