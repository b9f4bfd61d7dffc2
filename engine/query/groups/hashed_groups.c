#include "query/groups/hashed_groups.h"

#include "base/recovery.h"
#include "query/groups/workers.h"

#include <pthread.h>

enum {
    OWN_TABLE_BYTES = 1 << 20, // so that it stays in a core's cache
    LEAST_OWN_TABLE_BITS = 15,
    // A worker's own table pays when each key that it passes on stands for this many tuples.
    WORTHWHILE_REDUCTION = 4,
    BYPASS_TUPLES = 1 << 20, // before it is tried again
};

struct gatherer { // one worker's
    struct segment_store store;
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

struct hashed_groups {
    struct tuple_shape shape;
    const struct tuple_loops *loops;
    unsigned workers;
    size_t own_keys; // that a worker's own table takes before it is passed on
    struct gatherer *gatherers;
    struct partition partitions[PARTITIONS];
    const struct slots *only; // at the end, where the partitions were not needed
};

// So many that one more batch does not make the table grow.
static size_t own_keys_for(struct tuple_shape shape) {
    unsigned bits = LEAST_OWN_TABLE_BITS;
    while (tuple_words(shape) * sizeof(uint64_t) << (bits + 1) <= OWN_TABLE_BYTES)
        bits++;
    return slots_capacity(bits) - SEGMENT_SLOTS;
}

struct hashed_groups *hashed_groups_create(struct tuple_shape shape, unsigned workers,
                                           struct arena *arena) {
    struct hashed_groups *groups = NEW(struct hashed_groups);
    groups->shape = shape;
    groups->loops = tuple_loops_for(shape);
    groups->workers = workers;
    groups->own_keys = own_keys_for(shape);
    groups->gatherers = allocate(workers, sizeof *groups->gatherers);
    for (unsigned i = 0; i < workers; i++)
        groups->gatherers[i].store = (struct segment_store){arena, shape};
    for (size_t i = 0; i < PARTITIONS; i++) {
        pthread_mutex_init(&groups->partitions[i].lock, NULL);
        groups->partitions[i].slots.spent_bits = PARTITION_BITS;
    }
    return groups;
}

void hashed_groups_destroy(struct hashed_groups *groups) {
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
static struct error *drain(struct hashed_groups *groups, struct partition *partition,
                           struct spill *spill, struct segment_store *store) {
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

static struct error *make_room(struct hashed_groups *groups, struct gatherer *gatherer,
                               struct spill *spill) {
    if (spill->end)
        return drain(groups, &groups->partitions[spill - gatherer->spills], spill,
                     &gatherer->store);
    TRY(segment_take(&gatherer->store, &spill->next));
    spill->end = spill->next + SEGMENT_SLOTS * tuple_words(groups->shape);
    return NULL;
}

static struct error *scatter(struct hashed_groups *groups, struct gatherer *gatherer,
                             const uint64_t *const *columns, size_t count) {
    size_t row = 0;
    struct spill *full;
    while ((full = groups->loops->scatter(groups->shape, gatherer->spills, columns, &row, count)))
        TRY(make_room(groups, gatherer, full));
    return NULL;
}

static struct error *pass_on_own_table(struct hashed_groups *groups, struct gatherer *gatherer) {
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

struct error *hashed_groups_add(struct hashed_groups *groups, unsigned worker,
                                const uint64_t *const *columns, size_t count) {
    struct gatherer *gatherer = &groups->gatherers[worker];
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

static bool has_spilled(const struct hashed_groups *groups) {
    for (unsigned i = 0; i < groups->workers; i++)
        for (size_t partition = 0; partition < PARTITIONS; partition++)
            if (groups->gatherers[i].spills[partition].end)
                return true;
    return false;
}

static struct error *merge_own_tables(struct hashed_groups *groups) {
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
    struct hashed_groups *groups = context;
    return pass_on_own_table(groups, &groups->gatherers[task]);
}

static struct error *drain_task(void *context, unsigned worker, size_t task) {
    struct hashed_groups *groups = context;
    for (unsigned i = 0; i < groups->workers; i++) {
        struct spill *spill = &groups->gatherers[i].spills[task];
        if (spill->end)
            TRY(drain(groups, &groups->partitions[task], spill, &groups->gatherers[worker].store));
    }
    return NULL;
}

struct error *hashed_groups_finish(struct hashed_groups *groups, uint64_t *count) {
    *count = 0;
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

size_t hashed_groups_table_count(const struct hashed_groups *groups) {
    return groups->only ? 1 : PARTITIONS;
}

const struct slots *hashed_groups_table(const struct hashed_groups *groups, size_t table) {
    return groups->only ?: &groups->partitions[table].slots;
}
