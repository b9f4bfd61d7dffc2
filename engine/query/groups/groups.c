#include "query/groups/groups.h"

#include "base/recovery.h"
#include "query/groups/slots.h"
#include "query/groups/workers.h"

#include <pthread.h>

enum {
    DIRECT_BYTES = 8 << 20, // for each worker
    CACHED_BYTES = 384 << 10,
    DIRECT_TASK_SLOTS = 10000,
    OWN_TABLE_BYTES = 1 << 20, // so that it stays in a core's cache
    LEAST_OWN_TABLE_BITS = 15,
    // A worker's own table pays when each key that it passes on stands for this many tuples.
    WORTHWHILE_REDUCTION = 4,
    BYPASS_TUPLES = 1 << 20, // before it is tried again
};

struct gatherer { // one worker's
    struct segment_store store;
    uint64_t *array;
    struct slots own;
    uint64_t gathered; // tuples in `own`
    uint64_t bypass;   // tuples still to send straight to the partitions
    struct spill spills[PARTITIONS];
};

struct partition {
    pthread_mutex_t lock;
    struct slots slots;
    char apart[64]; // keeps neighbours off one cache line
};

struct groups {
    struct tuple_shape shape;
    const struct tuple_loops *loops;
    struct arena *arena;
    unsigned workers;
    size_t direct_slots; // 0 when keys are hashed
    size_t own_keys;     // that a worker's own table takes before it is passed on
    struct gatherer *gatherers;
    struct partition partitions[PARTITIONS];
    // After groups_finish: the merged array, or the only table, or else the partitions.
    uint64_t *array;
    const struct slots *only;
};

bool groups_suit_arrays(const struct groups_options *options) {
    uint64_t slots_limit = DIRECT_BYTES / sizeof(uint64_t) / tuple_words(options->shape);
    uint64_t worthwhile = max_u64(options->most_tuples / options->workers, SEGMENT_SLOTS);
    return options->shape.keys == 1 && options->largest_key < min_u64(slots_limit, worthwhile);
}

// So many that one more batch does not make the table grow.
static size_t own_keys_for(struct tuple_shape shape) {
    unsigned bits = LEAST_OWN_TABLE_BITS;
    while (tuple_words(shape) * sizeof(uint64_t) << (bits + 1) <= OWN_TABLE_BYTES)
        bits++;
    return slots_capacity(bits) - SEGMENT_SLOTS;
}

struct groups *groups_create(const struct groups_options *options) {
    struct groups *groups = NEW(struct groups);
    groups->shape = options->shape;
    groups->loops = tuple_loops_for(options->shape);
    groups->arena = options->arena;
    groups->workers = options->workers;
    groups->direct_slots = groups_suit_arrays(options) ? options->largest_key + 1 : 0;
    groups->own_keys = own_keys_for(options->shape);
    groups->gatherers = allocate(options->workers, sizeof *groups->gatherers);
    for (unsigned i = 0; i < options->workers; i++)
        groups->gatherers[i].store = (struct segment_store){options->arena, options->shape};
    for (size_t i = 0; i < PARTITIONS; i++) {
        pthread_mutex_init(&groups->partitions[i].lock, NULL);
        groups->partitions[i].slots.spent_bits = PARTITION_BITS;
    }
    return groups;
}

void groups_destroy(struct groups *groups) {
    for (size_t i = 0; i < PARTITIONS; i++) {
        pthread_mutex_destroy(&groups->partitions[i].lock);
        free((void *)groups->partitions[i].slots.segments);
    }
    for (unsigned i = 0; i < groups->workers; i++) {
        free((void *)groups->gatherers[i].own.segments);
        ARRAY_FREE(&groups->gatherers[i].store.spare);
    }
    free(groups->gatherers);
    free(groups);
}

// Moves a spill's tuples to their partition, with segments from `store`.
static struct error *drain(struct groups *groups, struct partition *partition, struct spill *spill,
                           struct segment_store *store) {
    size_t words = tuple_words(groups->shape);
    uint64_t *start = spill->end - SEGMENT_SLOTS * words;
    size_t count = (spill->next - start) / words;
    spill->next = start;
    recoverable_lock(&partition->lock);
    struct error *error = slots_reserve(&partition->slots, store, count);
    if (!error)
        groups->loops->add_rows(groups->shape, &partition->slots, start, count);
    recoverable_unlock(&partition->lock);
    return error;
}

static struct error *make_room(struct groups *groups, struct gatherer *gatherer,
                               struct spill *spill) {
    if (spill->end)
        return drain(groups, &groups->partitions[spill - gatherer->spills], spill,
                     &gatherer->store);
    TRY(segment_take(&gatherer->store, &spill->next));
    spill->end = spill->next + SEGMENT_SLOTS * tuple_words(groups->shape);
    return NULL;
}

static struct error *scatter(struct groups *groups, struct gatherer *gatherer,
                             const uint64_t *const *columns, size_t count) {
    size_t row = 0;
    struct spill *full;
    while ((full = groups->loops->scatter(groups->shape, gatherer->spills, columns, &row, count)))
        TRY(make_room(groups, gatherer, full));
    return NULL;
}

static struct error *pass_on_own_table(struct groups *groups, struct gatherer *gatherer) {
    size_t words = tuple_words(groups->shape);
    for (size_t i = 0; i < gatherer->own.segment_count; i++) {
        struct tuples tuples = {.rows = gatherer->own.segments[i]};
        size_t count = segment_compact(groups->shape, gatherer->own.segments[i]);
        for (size_t row = 0; row < count; row++) {
            uint64_t hash = tuples_hash(groups->shape, tuples, row);
            struct spill *spill = &gatherer->spills[hash >> (64 - PARTITION_BITS)];
            if (spill->next == spill->end)
                TRY(make_room(groups, gatherer, spill));
            for (size_t word = 0; word < words; word++)
                *spill->next++ = tuples.rows[row * words + word];
        }
    }
    slots_clear(&gatherer->own, &gatherer->store);
    gatherer->gathered = 0;
    return NULL;
}

static struct error *add_hashed(struct groups *groups, struct gatherer *gatherer,
                                const uint64_t *const *columns, size_t count) {
    if (gatherer->bypass) {
        gatherer->bypass -= min_u64(gatherer->bypass, count);
        return scatter(groups, gatherer, columns, count);
    }
    TRY(slots_reserve(&gatherer->own, &gatherer->store, count));
    groups->loops->add_columns(groups->shape, &gatherer->own, columns, count);
    gatherer->gathered += count;
    if (gatherer->own.count < groups->own_keys)
        return NULL;
    if (gatherer->gathered < WORTHWHILE_REDUCTION * gatherer->own.count)
        gatherer->bypass = BYPASS_TUPLES;
    return pass_on_own_table(groups, gatherer);
}

struct error *groups_add(struct groups *groups, unsigned worker, const uint64_t *const *columns,
                         size_t count) {
    struct gatherer *gatherer = &groups->gatherers[worker];
    if (!groups->direct_slots)
        return add_hashed(groups, gatherer, columns, count);
    size_t bytes = groups->direct_slots * tuple_words(groups->shape) * sizeof(uint64_t);
    if (!gatherer->array) {
        void *array;
        TRY(arena_take(groups->arena, bytes, &array));
        gatherer->array = array;
    }
    groups->loops->add_direct(groups->shape, gatherer->array, bytes > CACHED_BYTES, columns, count);
    return NULL;
}

struct error *groups_add_one(struct groups *groups, unsigned worker, const uint64_t *tuple) {
    const uint64_t *columns[TUPLE_WORDS_LIMIT];
    for (size_t word = 0; word < tuple_words(groups->shape); word++)
        columns[word] = &tuple[word];
    return groups_add(groups, worker, columns, 1);
}

static size_t direct_tasks(const struct groups *groups) {
    return (groups->direct_slots + DIRECT_TASK_SLOTS - 1) / DIRECT_TASK_SLOTS;
}

static struct error *merge_arrays(void *context, unsigned worker, size_t task) {
    (void)worker;
    struct groups *groups = context;
    size_t words = tuple_words(groups->shape), first = task * DIRECT_TASK_SLOTS;
    size_t end = min_u64(first + DIRECT_TASK_SLOTS, groups->direct_slots);
    for (unsigned i = 0; i < groups->workers; i++) {
        struct tuples tuples = {.rows = groups->gatherers[i].array};
        if (!tuples.rows || tuples.rows == groups->array)
            continue;
        for (size_t at = first; at < end; at++)
            if (tuples.rows[at * words])
                tuple_merge(groups->shape, groups->array + at * words, tuples, at);
    }
    return NULL;
}

static struct error *finish_direct(struct groups *groups, uint64_t *count) {
    for (unsigned i = 0; i < groups->workers && !groups->array; i++)
        groups->array = groups->gatherers[i].array;
    if (!groups->array)
        return NULL;
    TRY(workers_run(groups->workers, direct_tasks(groups), merge_arrays, groups));
    for (size_t at = 0; at < groups->direct_slots; at++)
        *count += groups->array[at * tuple_words(groups->shape)] != 0;
    return NULL;
}

static bool has_spilled(const struct groups *groups) {
    for (unsigned i = 0; i < groups->workers; i++)
        for (size_t partition = 0; partition < PARTITIONS; partition++)
            if (groups->gatherers[i].spills[partition].end)
                return true;
    return false;
}

static struct error *merge_own_tables(struct groups *groups) {
    struct gatherer *first = &groups->gatherers[0];
    for (unsigned i = 1; i < groups->workers; i++) {
        struct slots *other = &groups->gatherers[i].own;
        TRY(slots_reserve(&first->own, &first->store, other->count));
        for (size_t at = 0; at < other->segment_count; at++)
            groups->loops->add_rows(groups->shape, &first->own, other->segments[at],
                                    segment_compact(groups->shape, other->segments[at]));
    }
    groups->only = &first->own;
    return NULL;
}

static struct error *pass_on_task(void *context, unsigned worker, size_t task) {
    (void)worker;
    struct groups *groups = context;
    return pass_on_own_table(groups, &groups->gatherers[task]);
}

static struct error *drain_task(void *context, unsigned worker, size_t task) {
    struct groups *groups = context;
    for (unsigned i = 0; i < groups->workers; i++) {
        struct spill *spill = &groups->gatherers[i].spills[task];
        if (spill->end)
            TRY(drain(groups, &groups->partitions[task], spill, &groups->gatherers[worker].store));
    }
    return NULL;
}

struct error *groups_finish(struct groups *groups, uint64_t *count) {
    *count = 0;
    if (groups->direct_slots)
        return finish_direct(groups, count);
    if (!has_spilled(groups)) {
        TRY(merge_own_tables(groups));
        *count = groups->only->count;
        return NULL;
    }
    TRY(workers_run(groups->workers, groups->workers, pass_on_task, groups));
    TRY(workers_run(groups->workers, PARTITIONS, drain_task, groups));
    for (size_t i = 0; i < PARTITIONS; i++)
        *count += groups->partitions[i].slots.count;
    return NULL;
}

struct visit {
    const struct groups *groups;
    groups_visitor *visitor;
    void *context;
};

static struct error *visit_task(void *context, unsigned worker, size_t task) {
    const struct visit *visit = context;
    const struct groups *groups = visit->groups;
    if (groups->array) {
        size_t first = task * DIRECT_TASK_SLOTS;
        return visit->visitor(visit->context, worker,
                              groups->array + first * tuple_words(groups->shape),
                              min_u64(DIRECT_TASK_SLOTS, groups->direct_slots - first));
    }
    const struct slots *slots = groups->only ? groups->only : &groups->partitions[task].slots;
    for (size_t i = 0; i < slots->segment_count; i++)
        TRY(visit->visitor(visit->context, worker, slots->segments[i], SEGMENT_SLOTS));
    return NULL;
}

struct error *groups_visit(struct groups *groups, groups_visitor *visit, void *context) {
    size_t tasks = groups->only ? 1 : PARTITIONS;
    if (groups->direct_slots)
        tasks = groups->array ? direct_tasks(groups) : 0;
    return workers_run(groups->workers, tasks, visit_task, &(struct visit){groups, visit, context});
}
