#include "query/run/gather.h"

#include "base/map.h"
#include "query/groups/workers.h"
#include "query/run/inclusive.h"
#include "query/run/pass.h"
#include "store/clip.h"

enum {
    EMPTY_BUCKETS_LIMIT = 1000000
};

unsigned gathering_workers(const struct plan *plan) {
    return max_u64(1, min_u64(analysis_worker_count(plan->analysis), plan->selection.chunks.count));
}

// Where any quantity is measured, the events that add nothing are dropped.
static bool counts_idle_events(const struct plan *plan) {
    return plan->distinct_count == plan->metrics.quantity_count;
}

struct groups_options gathering_options(const struct plan *plan) {
    return (struct groups_options){
        .shape = plan->shape,
        .value_bits = plan->value_bits,
        .keeps_zeros = counts_idle_events(plan),
        .largest_key = plan->packing.largest_first_word,
        .most_tuples = plan->most_events,
        .workers = gathering_workers(plan),
    };
}

// Groups by the keys and one more. `value_bits` starts after the key's words.
static struct groups *create_apart(struct groups_options options, const struct packing *packing,
                                   struct tuple_shape shape, const uint8_t *value_bits) {
    uint8_t bits[TUPLE_WORDS_LIMIT] = {0};
    memcpy(bits + packing->word_count, value_bits, tuple_words(shape));
    options.shape = shape;
    options.shape.keys = packing->word_count;
    options.value_bits = bits;
    options.keeps_zeros = false;
    options.largest_key = packing->largest_first_word;
    return groups_create(&options);
}

static void set_up(struct gathering *gathering, const struct plan *plan) {
    gathering->plan = plan;
    gathering->workers = gathering_workers(plan);
    gathering->stride = max_u64(gathering->stride, 1);
    gathering->arena = arena_create(analysis_memory_limit(plan->analysis));
    struct groups_options options = gathering_options(plan);
    options.is_scattered = gathering->sieve;
    options.arena = gathering->arena;
    gathering->groups = groups_create(&options);
    gathering->has_arrays = groups_suit_arrays(&options);
    uint8_t inclusive_bits[QUANTITIES_LIMIT];
    for (size_t i = 0; i < plan->inclusive_count; i++)
        inclusive_bits[i] = plan->value_bits[plan->words[plan->inclusive[i]]];
    if (plan->inclusive_count)
        gathering->by_stack =
            create_apart(options, &plan->stack_packing,
                         (struct tuple_shape){.sums = plan->inclusive_count}, inclusive_bits);
    for (size_t i = 0; i < plan->distinct_count; i++)
        if (plan->distincts[i].is_apart)
            gathering->by_run[i] =
                create_apart(options, &plan->distincts[i].packing,
                             (struct tuple_shape){.bitmaps = 1}, (uint8_t[]){BITMAP_BITS});
    gathering->passes = allocate(gathering->workers, sizeof *gathering->passes);
    for (unsigned i = 0; i < gathering->workers; i++)
        gathering->passes[i] = (struct pass){gathering, plan, i, .least_bucket = UINT64_MAX};
}

static void end_passes(struct gathering *gathering) {
    EACH(pass, gathering->passes, gathering->workers)
        pass_deinit(pass);
    free(TAKE(gathering->passes));
}

static void drop_groups(struct gathering *gathering) {
    groups_cleanup(&gathering->groups);
    groups_cleanup(&gathering->by_stack);
    for (size_t i = 0; i < COUNT_OF(gathering->by_run); i++)
        groups_cleanup(&gathering->by_run[i]);
}

void gathering_deinit(struct gathering *gathering) {
    end_passes(gathering);
    if (!gathering->is_lent)
        drop_groups(gathering);
    arena_cleanup(&gathering->arena);
    *gathering = (struct gathering){0};
}

static struct error *chunk_task(void *context, unsigned worker, size_t task) {
    struct gathering *gathering = context;
    size_t place = task * gathering->stride + gathering->stride / 2;
    return pass_chunk(&gathering->passes[worker], gathering->plan->selection.chunks.items[place]);
}

static struct error *add_up_passes(struct gathering *gathering) {
    struct tallies *all = &gathering->tallies;
    for (unsigned i = 0; i < gathering->workers; i++) {
        const struct pass *pass = &gathering->passes[i];
        TRY(totals_add(gathering->plan, gathering->totals, pass->totals));
        all->events += pass->tallies.events;
        all->cost += pass->tallies.cost;
        all->resampled_cost += pass->tallies.resampled_cost;
        for (size_t reason = 0; reason < REASON_COUNT; reason++)
            all->reasons[reason] += pass->tallies.reasons[reason];
    }
    return NULL;
}

struct run_counting {
    const struct gathering *gathering;
    const struct distinct *distinct;
    struct map *seen; // for each worker, each run's bitmap over all groups
};

static struct error *count_runs(void *context, unsigned worker, const uint64_t *slots,
                                size_t count) {
    const struct run_counting *counting = context;
    const struct plan *plan = counting->gathering->plan;
    const struct packing *packing = &counting->distinct->packing;
    uint64_t tuple[TUPLE_WORDS_LIMIT] = {0}, keys[KEY_WORDS_LIMIT];
    for (; count--; slots += packing->word_count + 1) {
        if (!slots[0])
            continue;
        uint64_t bitmap = slots[packing->word_count];
        unpack(packing, slots, keys);
        map_insert(&counting->seen[worker], keys[plan->key_count], 0, NULL)->number |= bitmap;
        pack_one(&plan->packing, keys, tuple);
        tuple[plan->words[counting->distinct->quantity]] = __builtin_popcountll(bitmap);
        TRY(groups_add_one(counting->gathering->groups, worker, tuple));
    }
    return NULL;
}

static struct error *count_distinct_apart(struct gathering *gathering, size_t which) {
    uint64_t count;
    TRY(groups_finish(gathering->by_run[which], &count));
    AUTO_FREE struct map *seen = allocate(gathering->workers, sizeof *seen);
    struct run_counting counting = {gathering, &gathering->plan->distincts[which], seen};
    struct error *error =
        groups_visit(gathering->by_run[which], (struct tuple_visitor){count_runs, &counting});
    uint64_t *total = &gathering->totals[gathering->plan->words[counting.distinct->quantity]];
    CLEANUP(map_deinit) struct map all = {0};
    for (unsigned i = 0; i < gathering->workers; i++) {
        for (struct map_entry *run = NULL; (run = map_next(&seen[i], run));) {
            struct map_entry *known = map_insert(&all, run->key, 0, NULL);
            *total += __builtin_popcountll(run->number & ~known->number);
            known->number |= run->number;
        }
        map_deinit(&seen[i]);
    }
    return error;
}

// The buckets span the recording, unless the filter chose times: then, the events that it kept.
static struct error *add_empty_buckets(struct gathering *gathering) {
    const struct plan *plan = gathering->plan;
    uint64_t first = 1, last = plan->packing.largest_first_word - 1; // the largest is <Unknown>
    if (plan->selection.shape.uses[TOKEN_TSTAMP] || plan->selection.shape.uses[TOKEN_ATSTAMP] ||
        plan->selection.shape.uses[TOKEN_EXPID] || experiment_clip(plan->selection.experiment).to) {
        uint64_t greatest = 0;
        first = UINT64_MAX;
        for (unsigned i = 0; i < gathering->workers; i++) {
            first = min_u64(first, gathering->passes[i].least_bucket);
            greatest = max_u64(greatest, gathering->passes[i].greatest_bucket);
        }
        last = min_u64(last, greatest);
    }
    gathering->has_too_many_buckets = first <= last && last - first >= EMPTY_BUCKETS_LIMIT;
    uint64_t tuple[TUPLE_WORDS_LIMIT] = {0};
    for (tuple[0] = first; tuple[0] <= last && !gathering->has_too_many_buckets; tuple[0]++)
        TRY(groups_add_one(gathering->groups, 0, tuple));
    return NULL;
}

struct error *gather(struct gathering *gathering, const struct plan *plan) {
    set_up(gathering, plan);
    size_t tasks = (plan->selection.chunks.count + (gathering->stride - 1) / 2) / gathering->stride;
    TRY(workers_run(gathering->workers, tasks, chunk_task, gathering));
    TRY(add_up_passes(gathering));
    for (size_t i = 0; i < plan->distinct_count; i++)
        if (gathering->by_run[i])
            TRY(count_distinct_apart(gathering, i));
    if (gathering->by_stack)
        TRY(spread_over_callers(gathering));
    if (plan_fills_buckets(plan) && gathering->tallies.events)
        TRY(add_empty_buckets(gathering));
    end_passes(gathering);
    return groups_finish(gathering->groups, &gathering->group_count);
}
