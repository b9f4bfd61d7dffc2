// Holds the batch engine equal to the plain model in support/reference.h, on random questions.
// MOBJ_SEED picks other questions.
#include "base/simd.h"
#include "query/query.h"
#include "query/run/kept_groups.h"
#include "query/run/scan.h"
#include "store/facts.h"
#include "store/writer.h"
#include "support/reference.h"
#include "support/unit.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <string.h>

enum {
    KEYS = 3,
    METRICS = 3,
    MEASURED_METRICS = 17, // the first of metric_names; then the distinct counts
    ADDITIVE_METRICS = 16,
};

static const char *const metric_names[] = {"events",   "samples", "loads",   "stores",    "weight",
                                           "cpu",      "mem",     "blocked", "preempted", "cycles",
                                           "sync",     "waits",   "idle",    "blame",     "wakes",
                                           "critical", "longest", "threads", "cpus"};

struct world {
    uint64_t seed;
    reference_events events;
    const char *paths[2];
    size_t path_count;
    bool is_crowded;              // its keys lie close, as addresses do
    struct analysis *analyses[2]; // on one thread, and on many
};

struct question {
    struct reference_expression filter, keys[KEYS];
    size_t metrics[METRICS], metric_count;
    struct text metric_list;
    struct query query;
};

struct answer_row {
    uint64_t keys[KEYS]; // -1 is unknown
    uint64_t values[METRICS];
    const struct reference_event *event;
};

typedef ARRAY(struct answer_row) answer_rows;

static void world_deinit(struct world *world) {
    ARRAY_FREE(&world->events);
    for (size_t i = 0; i < COUNT_OF(world->analyses); i++)
        analysis_cleanup(&world->analyses[i]);
}

static void question_deinit(struct question *question) {
    text_deinit(&question->filter.text);
    for (size_t i = 0; i < KEYS; i++)
        text_deinit(&question->keys[i].text);
    text_deinit(&question->metric_list);
}

static uint64_t first_seed(uint64_t usual) {
    uint64_t seed = 0;
    return getenv("MOBJ_SEED") && parse_number(getenv("MOBJ_SEED"), &seed) ? seed + usual : usual;
}

// Each column crowds in its own way: in one stretch, in scattered pages, in a stretch that moves on
// for ever, and with a few keys that fill their sums. Strays of each find no page.
static void crowd(struct event *event, uint64_t index, uint64_t *seed) {
    uint64_t stray = random_below(seed, 50) ? 0 : random_next(seed) >> 20;
    event_set(event, COLUMN_KIND, random_below(seed, 8) ? KIND_MEMORY : KIND_CLOCK);
    event_set(event, COLUMN_VADDR, (UINT64_C(1) << 46) + random_below(seed, 20000) + stray);
    event_set(event, COLUMN_PADDR, random_below(seed, 500) * 1000000 + random_below(seed, 40));
    event_set(event, COLUMN_TSTAMP, index * (1 + index / 20000 * 1000));
    event_set(event, COLUMN_PC,
              random_below(seed, 2) ? random_below(seed, 3)
                                    : random_below(seed, 30000) << index / 100000 * 20);
    event_set(event, COLUMN_CPUID, random_below(seed, 20));
    event_set(event, COLUMN_PERIOD, (UINT64_C(1) << 16) - 1 - random_below(seed, 3));
    event_set(event, COLUMN_WEIGHT, 1023 - random_below(seed, 3));
}

// An unfinished file keeps a chunk for each run; a finished one has chunks of the full size.
static void add_file(struct world *world, const char *name, const size_t *runs, bool is_finished) {
    const char *path = world->paths[world->path_count++] = scratch_path(name);
    CLEANUP(writer_cleanup) struct writer *writer = NULL;
    assert_ok(writer_create(&(struct writer_options){path, WRITER_LIVE, true}, &writer));
    struct catalog *catalog = writer_catalog(writer);
    fact_set_text(catalog, FACT_MEM_UNIT, "cycles");
    fact_set_text(catalog, FACT_SOURCE, "clock");
    fact_set_text(catalog, FACT_SYNC, "agent");
    fact_set_text(catalog, FACT_STATES, "switches");
    catalog_add_counter(catalog, &(struct counter_row){"instructions"});
    catalog_add_counter(catalog, &(struct counter_row){"cycles"});
    catalog_add_process(catalog, &(struct process_row){.pid = 7});
    for (uint64_t id = 1; id <= REFERENCE_THREADS; id++)
        catalog_add_thread(catalog, &(struct thread_row){0, 1, REFERENCE_FIRST_TID + id, id});
    for (; *runs; runs++) {
        reference_add_events(&world->events, *runs, world->path_count, &world->seed);
        for (size_t i = world->events.count - *runs; i < world->events.count; i++) {
            if (world->is_crowded)
                crowd(&world->events.items[i].event, i, &world->seed);
            assert_ok(writer_add(writer, &world->events.items[i].event));
        }
        assert_ok(writer_commit(writer));
    }
    if (is_finished)
        assert_ok(writer_finish(writer));
}

static void open_world(struct world *world) {
    for (unsigned i = 0; i < COUNT_OF(world->analyses); i++)
        assert_ok(analysis_open(&(struct analysis_options){.paths = world->paths,
                                                           .path_count = world->path_count,
                                                           .skip_startup_files = true,
                                                           .threads = i ? 5 : 1},
                                &world->analyses[i]));
}

static void invent_expression(struct world *world, bool is_condition,
                              struct reference_expression *expression) {
    uint64_t *seed = &world->seed;
    int depth = is_condition        ? 1 + (int)random_below(seed, 3)
                : world->is_crowded ? 0
                                    : (int)random_below(seed, 4);
    if (random_below(seed, 3))
        reference_invent(expression, depth, is_condition, &world->events, seed);
    else
        reference_invent_on_bits(expression, is_condition, &world->events, seed);
}

static void invent_question(struct world *world, struct question *question) {
    uint64_t *seed = &world->seed;
    struct query *query = &question->query;
    if (random_below(seed, world->is_crowded ? 2 : 4)) {
        invent_expression(world, true, &question->filter);
        query->filter = text_string(&question->filter.text);
    }
    query->by_count =
        (size_t[]){1, 1, 1, 2, 2, KEYS}[random_below(seed, world->is_crowded ? 4 : 6)];
    for (size_t i = 0; i < query->by_count; i++) {
        invent_expression(world, false, &question->keys[i]);
        query->by[i] = text_string(&question->keys[i].text);
    }
    question->metric_count = 1 + random_below(seed, METRICS);
    size_t metric = random_below(seed, COUNT_OF(metric_names));
    for (size_t i = 0; i < question->metric_count; i++) {
        question->metrics[i] = metric =
            (metric + 1 + random_below(seed, 7)) % COUNT_OF(metric_names);
        text_format(&question->metric_list, "%s,", metric_names[metric]);
    }
    query->metrics = text_string(&question->metric_list);
    query->sort = random_below(seed, 4) ? metric_names[question->metrics[0]] : "name";
    query->reverse = !random_below(seed, 4);
    query->offset = random_below(seed, 3) ? 0 : random_below(seed, 30);
    query->limit = random_below(seed, 3) ? 1 + random_below(seed, 30) : 0;
    query->bare = true;
}

static bool passes(const struct question *question, const struct reference_event *event) {
    return !question->query.filter || reference_evaluate(&question->filter, event).value;
}

static int compare_keys(const void *left_row, const void *right_row) {
    const struct answer_row *left = left_row, *right = right_row;
    for (size_t i = 0; i < KEYS; i++)
        if (left->keys[i] != right->keys[i])
            return THREE_WAY(left->keys[i], right->keys[i]);
    return 0;
}

static int compare_in_order(const void *left_row, const void *right_row, void *context) {
    const struct query *query = context;
    const struct answer_row *left = left_row, *right = right_row;
    int order = !strcmp(query->sort, "name") ? compare_keys(left, right)
                                             : THREE_WAY(right->values[0], left->values[0]);
    return order ? (query->reverse ? -order : order) : compare_keys(left, right);
}

// One row for each event that the filter keeps and that counts.
static void list_events(const struct world *world, const struct question *question,
                        answer_rows *rows) {
    ARRAY_EACH(event, &world->events) {
        if (!passes(question, event))
            continue;
        struct answer_row row = {.event = event};
        bool is_measured = false, counts = false;
        for (size_t i = 0; i < question->metric_count; i++) {
            if (question->metrics[i] >= MEASURED_METRICS)
                continue;
            row.values[i] = reference_amount(metric_names[question->metrics[i]], &event->event);
            is_measured = true;
            counts |= row.values[i] > 0;
        }
        for (size_t i = 0; i < question->query.by_count; i++) {
            struct maybe key = reference_evaluate(&question->keys[i], event);
            row.keys[i] = key.known ? key.value : UINT64_MAX;
        }
        if (counts || !is_measured)
            ARRAY_PUSH(rows, row);
    }
}

static uint64_t count_distinct(const struct answer_row *rows, size_t count, enum column column) {
    static uint64_t seen_in[3][REFERENCE_THREADS + 1], round;
    uint64_t distinct = 0;
    round++;
    for (const struct answer_row *row = rows; count--; row++) {
        if (!event_has(&row->event->event, column))
            continue;
        uint64_t file = column == COLUMN_THREAD ? row->event->expid : 0;
        uint64_t *seen = &seen_in[file][row->event->event.values[column]];
        distinct += *seen != round;
        *seen = round;
    }
    return distinct;
}

static uint64_t fold(size_t metric, size_t place, const struct answer_row *rows, size_t count) {
    if (metric >= MEASURED_METRICS)
        return count_distinct(rows, count,
                              metric == MEASURED_METRICS ? COLUMN_THREAD : COLUMN_CPUID);
    uint64_t value = 0;
    for (size_t i = 0; i < count; i++)
        value = metric < ADDITIVE_METRICS ? value + rows[i].values[place]
                                          : max_u64(value, rows[i].values[place]);
    return value;
}

static void sort_groups(const struct question *question, answer_rows *groups) {
    if (groups->count)
        qsort_r(groups->items, groups->count, sizeof *groups->items, compare_in_order,
                (void *)&question->query);
}

static void group_rows(const struct question *question, answer_rows *rows, answer_rows *groups) {
    ARRAY_SORT(rows, compare_keys);
    for (size_t first = 0, end = 0; first < rows->count; first = end) {
        while (end < rows->count && !compare_keys(&rows->items[first], &rows->items[end]))
            end++;
        struct answer_row group = rows->items[first];
        for (size_t i = 0; i < question->metric_count; i++)
            group.values[i] = fold(question->metrics[i], i, &rows->items[first], end - first);
        ARRAY_PUSH(groups, group);
    }
    sort_groups(question, groups);
}

static void expect(const struct query *query, const char *what, uint64_t got, uint64_t wanted) {
    if (got != wanted)
        fail_msg("%s is %" PRIu64 ", not %" PRIu64 ", for --filter '%s' --by '%s,%s,%s' "
                 "--metrics %s --sort %s",
                 what, got, wanted, query->filter ? query->filter : "", query->by[0],
                 query->by[1] ? query->by[1] : "", query->by[2] ? query->by[2] : "", query->metrics,
                 query->sort);
}

static void check_table(struct analysis *analysis, const struct question *question,
                        const answer_rows *rows, const answer_rows *groups) {
    const struct query *query = &question->query;
    AUTO_TABLE struct table table = {0};
    assert_ok(query_run(analysis, query, &table));
    expect(query, "the number of groups", table.groups, groups->count);
    size_t left = groups->count - min_u64(groups->count, query->offset);
    expect(query, "the number of rows", table.row_count,
           query->limit ? min_u64(left, query->limit) : left);
    for (size_t i = 0; i < question->metric_count; i++)
        expect(query, "a total", table.metrics[i].total.count,
               fold(question->metrics[i], i, rows->items, rows->count));
    for (size_t row = 0; row < table.row_count; row++) {
        const struct answer_row *wanted = &groups->items[query->offset + row];
        for (size_t i = 0; i < query->by_count; i++) {
            struct key key = table.rows[row].keys[i];
            expect(query, "whether a key is known", key.known, wanted->keys[i] != UINT64_MAX);
            expect(query, "a key", key.known ? key.value : UINT64_MAX, wanted->keys[i]);
        }
        for (size_t i = 0; i < question->metric_count; i++)
            expect(query, "a value", table.rows[row].values[i].count, wanted->values[i]);
    }
}

static struct error *add_up(void *context, unsigned worker, const struct scan_batch *batch) {
    (void)worker;
    uint64_t sum = 0;
    for (size_t i = 0; i < batch->rows; i++)
        sum += batch->columns[0].values[i];
    atomic_fetch_add((_Atomic uint64_t *)context, sum);
    return NULL;
}

// A scan gives the filtered events in order, and a metric's expression gives what each adds.
static void check_scan(const struct world *world, const struct question *question) {
    const struct query *query = &question->query;
    const char *metric = metric_names[question->metrics[0] % ADDITIVE_METRICS];
    AUTO_FREE char *amount = NULL;
    assert_ok(metric_expression(world->analyses[1], metric, &amount));
    struct scan_request request = {query->filter, (const char *[]){query->by[0], amount}, 2};
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    assert_ok(scan_open(world->analyses[1], &request, &scan));
    struct scan_batch batch = {0};
    uint64_t row = 0, sum = 0;
    ARRAY_EACH(event, &world->events) {
        if (!passes(question, event))
            continue;
        if (row == batch.rows) {
            assert_ok(scan_next(scan, &batch));
            expect(query, "whether the scan goes on", batch.rows > 0, true);
            row = 0;
        }
        struct maybe wanted = reference_evaluate(question->keys, event);
        expect(query, "whether a scanned value is known", batch.columns[0].known[row],
               wanted.known);
        expect(query, "a scanned value", batch.columns[0].values[row], wanted.value);
        expect(query, metric, batch.columns[1].values[row++],
               reference_amount(metric, &event->event));
        sum += wanted.value;
    }
    expect(query, "the rows scanned", row, batch.rows);
    assert_ok(scan_next(scan, &batch));
    expect(query, "the rows after the end", batch.rows, 0);
    _Atomic uint64_t parallel_sum = 0;
    assert_ok(scan_parallel(world->analyses[1], &request, add_up, (void *)&parallel_sum));
    expect(query, "the sum of a parallel scan", parallel_sum, sum);
}

// Returns the most groups that a question had.
static size_t ask_questions(struct world *world, size_t count) {
    size_t most_groups = 0;
    open_world(world);
    CLEANUP(kept_groups_cleanup) struct kept_groups *kept = kept_groups_create();
    analysis_keep_groups_in(world->analyses[1], kept);
    while (count--) {
        simd_limit((const char *[]){"portable", "avx2", "", ""}[count % 4]);
        CLEANUP(question_deinit) struct question question = {0};
        invent_question(world, &question);
        AUTO_ARRAY answer_rows rows = {0}, groups = {0};
        list_events(world, &question, &rows);
        group_rows(&question, &rows, &groups);
        for (size_t i = 0; i < COUNT_OF(world->analyses); i++)
            check_table(world->analyses[i], &question, &rows, &groups);
        // The same groups in another order, from those that were kept.
        question.query.reverse ^= true;
        sort_groups(&question, &groups);
        check_table(world->analyses[1], &question, &rows, &groups);
        check_scan(world, &question);
        most_groups = max_u64(most_groups, groups.count);
    }
    return most_groups;
}

TEST(small_chunks_of_two_files) {
    for (uint64_t round = 0; round < 4; round++) {
        CLEANUP(world_deinit) struct world world = {.seed = first_seed(100 + round)};
        add_file(&world, "a.mobj", (size_t[]){1, 1023, 7, 1024, 64, 1025, 2, 300, 0}, false);
        if (round % 2)
            add_file(&world, "b.mobj", (size_t[]){200, 9, 100, 0}, false);
        assert_true(ask_questions(&world, case_count(250)) > 1000);
    }
}

TEST(full_chunks_and_many_groups) {
    CLEANUP(world_deinit) struct world world = {.seed = first_seed(7)};
    add_file(&world, "c.mobj", (size_t[]){30000, 20000, 15536, 40000, 25536, 1, 0}, true);
    assert_true(ask_questions(&world, case_count(50)) > 20000);
}

TEST(crowded_keys_in_pages_of_slots) {
    CLEANUP(world_deinit) struct world world = {.seed = first_seed(11), .is_crowded = true};
    add_file(&world, "d.mobj", (size_t[]){30000, 9000, 20000, 3000, 40000, 10000, 0}, false);
    assert_true(ask_questions(&world, case_count(60)) > 15000);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(small_chunks_of_two_files),
        cmocka_unit_test(full_chunks_and_many_groups),
        cmocka_unit_test(crowded_keys_in_pages_of_slots),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
