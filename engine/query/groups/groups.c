#include "query/groups/groups.h"

#include "base/recovery.h"
#include "query/groups/hashed_groups.h"
#include "query/groups/lean_union.h"
#include "query/groups/paging.h"
#include "query/groups/workers.h"

#include <stdatomic.h>

enum {
    ARRAY_BYTES = 8 << 20, // for each worker, as are the next
    PAGED_BYTES = 72 << 20,
    ALL_PAGED_BYTES = 512 << 20,
    SHARE_OF_BUDGET = 3,      // pages take at most one part in so many
    SLOTS_A_TUPLE = 2,        // more would mostly stay empty
    SKIPPED_TUPLES = 1 << 20, // before a table that most keys missed is tried again
};

struct lane { // one worker's
    struct groups *groups;
    unsigned worker;
    struct lean_table table;
    bool is_sampling;
    uint64_t skipping; // tuples still to send past the table
    char apart[64];    // keeps neighbours off one cache line
};

struct groups {
    struct groups_options options;
    struct lean_layout layout;
    bool is_lean;
    struct lane *lanes;
    pthread_mutex_t lock;
    struct lean_paging paging; // chosen from the first sample; without pages until then
    struct hashed_groups *hashed;
    struct lean_union pages;
    _Atomic(uint64_t) lean_count;
};

static bool lay_out(const struct groups_options *options, struct lean_layout *layout) {
    return lean_layout_init(layout, options->shape, options->value_bits, options->keeps_zeros);
}

static bool suits_arrays(const struct groups_options *options, const struct lean_layout *layout) {
    uint64_t worthwhile = max_u64(options->most_tuples / options->workers, SEGMENT_SLOTS);
    return options->largest_key <
           min_u64(ARRAY_BYTES / sizeof(uint64_t) / layout->stride, worthwhile);
}

bool groups_suit_arrays(const struct groups_options *options) {
    struct lean_layout layout;
    return lay_out(options, &layout) && suits_arrays(options, &layout);
}

static struct lean_paging choose_paging(const struct groups_options *options,
                                        const struct lean_layout *layout,
                                        const struct key_index *sample) {
    uint64_t all = min_u64(ALL_PAGED_BYTES, arena_room(options->arena) / SHARE_OF_BUDGET);
    uint64_t bytes = min_u64(PAGED_BYTES, all / options->workers);
    uint64_t slots = min_u64(bytes / sizeof(uint64_t) / layout->stride,
                             SLOTS_A_TUPLE * options->most_tuples / options->workers);
    return paging_from_sample(sample, options->is_scattered ? 0 : slots);
}

bool groups_suit_pages(const struct groups_options *options, const struct key_index *sample) {
    struct lean_layout layout;
    return lay_out(options, &layout) && choose_paging(options, &layout, sample).page_bits;
}

struct groups *groups_create(const struct groups_options *options) {
    struct groups *groups = NEW(struct groups);
    groups->options = *options;
    groups->options.value_bits = NULL; // they are the caller's
    groups->is_lean = lay_out(options, &groups->layout);
    if (groups->is_lean && suits_arrays(options, &groups->layout))
        groups->paging = paging_for_all(options->largest_key);
    groups->lanes = allocate(options->workers, sizeof *groups->lanes);
    for (unsigned i = 0; i < options->workers; i++)
        groups->lanes[i] = (struct lane){groups, i, .is_sampling = !groups->paging.is_whole};
    pthread_mutex_init(&groups->lock, NULL);
    groups->hashed = hashed_groups_create(options->shape, options->workers, options->arena);
    return groups;
}

void groups_destroy(struct groups *groups) {
    for (unsigned i = 0; i < groups->options.workers; i++)
        lean_table_close(&groups->lanes[i].table);
    free(groups->lanes);
    pthread_mutex_destroy(&groups->lock);
    hashed_groups_destroy(groups->hashed);
    lean_union_deinit(&groups->pages);
    free(groups);
}

static struct error *add_hashed(void *context, const uint64_t *const *columns, size_t count) {
    const struct lane *lane = context;
    return hashed_groups_add(lane->groups->hashed, lane->worker, columns, count);
}

static struct overflow overflow_of(struct lane *lane) {
    return (struct overflow){add_hashed, lane};
}

// The first worker to have a sample chooses for all, so that their pages can be merged.
static struct error *end_sampling(struct lane *lane) {
    struct groups *groups = lane->groups;
    recoverable_lock(&groups->lock);
    if (!groups->paging.page_limit)
        groups->paging = choose_paging(&groups->options, &groups->layout, &lane->table.pages);
    recoverable_unlock(&groups->lock);
    lane->is_sampling = false;
    return lean_table_drain(&lane->table, overflow_of(lane));
}

struct error *groups_add(struct groups *groups, unsigned worker, const uint64_t *const *columns,
                         size_t count) {
    struct lane *lane = &groups->lanes[worker];
    if (!count)
        return NULL;
    if (!groups->is_lean || count == 1 || lane->skipping) {
        lane->skipping -= min_u64(lane->skipping, count);
        return add_hashed(lane, columns, count);
    }
    if (!lane->table.slots)
        TRY(lean_table_open(&lane->table, &groups->layout,
                            lane->is_sampling ? paging_for_sample() : groups->paging,
                            groups->options.arena));
    size_t pageless;
    TRY(lean_table_add(&lane->table, columns, count, overflow_of(lane), &pageless));
    if (pageless && lane->is_sampling)
        return end_sampling(lane);
    if (pageless > count - count / 4)
        lane->skipping = SKIPPED_TUPLES;
    return NULL;
}

struct error *groups_add_one(struct groups *groups, unsigned worker, const uint64_t *tuple) {
    return overflow_tuple(overflow_of(&groups->lanes[worker]), groups->options.shape, tuple);
}

static struct error *merge_pages(void *context, unsigned worker, size_t task) {
    struct groups *groups = context;
    uint64_t used;
    TRY(lean_union_merge(&groups->pages, task, overflow_of(&groups->lanes[worker]), &used));
    groups->lean_count += used;
    return NULL;
}

// A key may be in both kinds of table. It ends up in the hashed one.
static struct error *take_from_pages(void *context, unsigned worker, size_t task) {
    (void)worker;
    struct groups *groups = context;
    const struct slots *table = hashed_groups_table(groups->hashed, task);
    size_t words = tuple_words(groups->options.shape), taken = 0;
    EACH(segment, table->segments, table->segment_count)
        for (uint64_t *slot = *segment; slot < *segment + SEGMENT_SLOTS * words; slot += words)
            taken += slot[0] && lean_union_take(&groups->pages, slot);
    groups->lean_count -= taken;
    return NULL;
}

struct error *groups_finish(struct groups *groups, uint64_t *count) {
    unsigned workers = groups->options.workers;
    for (struct lane *lane = groups->lanes; lane < groups->lanes + workers; lane++) {
        if (lane->table.slots && lane->table.paging.page_bits == groups->paging.page_bits)
            lean_union_include(&groups->pages, &lane->table);
        else if (lane->table.slots)
            TRY(lean_table_drain(&lane->table, overflow_of(lane)));
        lean_table_close(&lane->table);
    }
    TRY(workers_run(workers, lean_union_tasks(&groups->pages), merge_pages, groups));
    TRY(hashed_groups_finish(groups->hashed, count));
    if (groups->lean_count)
        TRY(workers_run(workers, hashed_groups_table_count(groups->hashed), take_from_pages,
                        groups));
    *count += groups->lean_count;
    return NULL;
}

struct visit {
    const struct groups *groups;
    struct tuple_visitor visitor;
};

static struct error *visit_table(void *context, unsigned worker, size_t task) {
    const struct visit *visit = context;
    const struct slots *table = hashed_groups_table(visit->groups->hashed, task);
    EACH(segment, table->segments, table->segment_count)
        TRY(visit->visitor.visit(visit->visitor.context, worker, *segment, SEGMENT_SLOTS));
    return NULL;
}

static struct error *visit_pages(void *context, unsigned worker, size_t task) {
    const struct visit *visit = context;
    return lean_union_visit(&visit->groups->pages, task, &visit->visitor, worker);
}

struct error *groups_visit(struct groups *groups, struct tuple_visitor visitor) {
    struct visit visit = {groups, visitor};
    unsigned workers = groups->options.workers;
    TRY(workers_run(workers, hashed_groups_table_count(groups->hashed), visit_table, &visit));
    return workers_run(workers, lean_union_tasks(&groups->pages), visit_pages, &visit);
}
