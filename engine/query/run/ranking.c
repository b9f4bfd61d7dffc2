#include "query/run/ranking.h"

#include "base/map.h"

#include <math.h>
#include <string.h>

enum {
    TUPLES_AT_ONCE = 256
};

struct shortlist { // one worker's
    ranking candidates;
    struct ranked bar; // what a group must beat, once `wanted` others are known
    uint64_t *room;    // for copies of the candidates' tuples
    size_t room_left;  // in tuples
    char apart[64];
};

struct contest {
    const struct plan *plan;
    struct arena *arena;
    size_t wanted;
    struct shortlist *shortlists;
    // For an order by name: each named key's place among its object's names.
    struct map places[QUERY_KEYS_LIMIT];
    bool has_names;
};

static int compare_keys(const struct contest *contest, const uint64_t *left,
                        const uint64_t *right) {
    for (unsigned word = 0; word < contest->plan->shape.keys; word++)
        if (left[word] != right[word])
            return THREE_WAY(left[word], right[word]);
    return 0;
}

static int compare_names(const struct contest *contest, const uint64_t *left,
                         const uint64_t *right) {
    uint64_t left_keys[KEY_WORDS_LIMIT], right_keys[KEY_WORDS_LIMIT];
    unpack(&contest->plan->packing, left, left_keys);
    unpack(&contest->plan->packing, right, right_keys);
    for (size_t i = 0; i < contest->plan->key_count; i++) {
        const struct map_entry *left_place = map_find(&contest->places[i], left_keys[i], 0),
                               *right_place = map_find(&contest->places[i], right_keys[i], 0);
        int order = THREE_WAY(left_place ? left_place->number : left_keys[i],
                              right_place ? right_place->number : right_keys[i]);
        if (order)
            return order;
    }
    return 0;
}

static int compare_ranked(const void *left_item, const void *right_item, void *context) {
    const struct contest *contest = context;
    const struct ranked *left = left_item, *right = right_item;
    if (left->rank != right->rank)
        return THREE_WAY(left->rank, right->rank);
    int order = THREE_WAY(left->first_word, right->first_word);
    if (contest->has_names)
        order = compare_names(contest, left->tuple, right->tuple);
    else if (!order)
        order = compare_keys(contest, left->tuple, right->tuple);
    return contest->plan->order != ORDER_METRIC && contest->plan->reverse ? -order : order;
}

static void swap(struct ranked *left, struct ranked *right) {
    struct ranked kept = *left;
    *left = *right;
    *right = kept;
}

// Quickselect: puts at `place` the item that belongs there, with the better ones before it.
static void settle_place(struct contest *contest, struct ranked *items, size_t count,
                         size_t place) {
    size_t low = 0, high = count;
    for (uint64_t round = 0; high - low > 1; round++) {
        struct ranked *pivot = &items[high - 1];
        swap(&items[low + hash_number(round) % (high - low)], pivot);
        size_t better = low;
        for (size_t i = low; i < high - 1; i++) {
            bool is_better = compare_ranked(&items[i], pivot, contest) < 0;
            swap(&items[i], &items[better]);
            better += is_better;
        }
        swap(&items[better], pivot);
        if (better == place)
            return;
        if (better < place)
            low = better + 1;
        else
            high = better;
    }
}

static void keep_best(struct contest *contest, ranking *list) {
    settle_place(contest, list->items, list->count, contest->wanted - 1);
    list->count = contest->wanted;
}

static uint64_t rank_of(const struct contest *contest, const uint64_t *tuple) {
    const struct plan *plan = contest->plan;
    if (plan->order != ORDER_METRIC)
        return contest->has_names ? 0 : plan->reverse ? ~tuple[0] : tuple[0];
    // A ratio is never negative, so its bits sort as it does.
    union metric_value value = plan_metric_value(plan, plan->lead_metric, tuple);
    if (plan->metrics.items[plan->lead_metric].is_ratio)
        return isnan(value.ratio) ? UINT64_MAX : plan->reverse ? value.count : ~value.count - 1;
    return plan->reverse ? value.count : ~value.count;
}

// The word whose value alone turns most groups away, or 0 when there is none.
static size_t screening_word(const struct plan *plan) {
    enum metric_form form = metric_form_of(&plan->metrics, plan->lead_metric);
    if (plan->order != ORDER_METRIC || plan->reverse || form == METRIC_RATIO ||
        form == METRIC_DISTINCT)
        return 0;
    return plan_lead_word(plan);
}

static uint64_t least_of_interest(void *context, unsigned worker) {
    const struct contest *contest = context;
    return ~contest->shortlists[worker].bar.rank;
}

static struct error *copy_tuple(const struct contest *contest, struct shortlist *list,
                                const uint64_t **tuple) {
    size_t words = tuple_words(contest->plan->shape);
    if (!list->room_left) {
        void *room;
        TRY(arena_take(contest->arena, TUPLES_AT_ONCE * words * sizeof **tuple, &room));
        list->room = room;
        list->room_left = TUPLES_AT_ONCE;
    }
    *tuple = memcpy(list->room + --list->room_left * words, *tuple, words * sizeof **tuple);
    return NULL;
}

static struct error *consider(void *context, unsigned worker, const uint64_t *slots, size_t count) {
    struct contest *contest = context;
    struct shortlist *list = &contest->shortlists[worker];
    size_t words = tuple_words(contest->plan->shape), screen = screening_word(contest->plan);
    for (; count--; slots += words) {
        if ((screen && slots[screen] < ~list->bar.rank) || !slots[0])
            continue;
        struct ranked candidate = {rank_of(contest, slots), slots[0], slots};
        if (list->bar.tuple && compare_ranked(&candidate, &list->bar, contest) > 0)
            continue;
        TRY(copy_tuple(contest, list, &candidate.tuple));
        ARRAY_PUSH(&list->candidates, candidate);
        if (list->candidates.count > 2 * contest->wanted) {
            keep_best(contest, &list->candidates);
            list->bar = list->candidates.items[contest->wanted - 1];
        }
    }
    return NULL;
}

struct named_key {
    uint64_t key;
    char *name;
};

static int compare_named_keys(const void *left_item, const void *right_item) {
    const struct named_key *left = left_item, *right = right_item;
    int order = strverscmp(left->name ? left->name : "", right->name ? right->name : "");
    return order ? order : THREE_WAY(left->key, right->key);
}

// Named keys are ids or constants, so their range is no larger than the catalog.
static void place_names(struct contest *contest, size_t object, struct labeler *labeler) {
    struct packed_key range = contest->plan->packing.keys[object];
    AUTO_ARRAY ARRAY(struct named_key) keys = {0};
    for (uint64_t code = 0; code < min_u64(range.unknown_code, labeler_key_limit(labeler)); code++)
        ARRAY_PUSH(&keys, (struct named_key){range.least + code,
                                             label_of(labeler, range.least + code, ANY_SPACE)});
    ARRAY_SORT(&keys, compare_named_keys);
    for (size_t i = 0; i < keys.count; i++) {
        map_insert(&contest->places[object], keys.items[i].key, 0, NULL)->number = i;
        free(keys.items[i].name);
    }
    contest->has_names = true;
}

struct error *rank_groups(const struct gathering *gathering, struct labeler *const *labelers,
                          size_t skipped, size_t count, ranking *out) {
    const struct plan *plan = gathering->plan;
    size_t wanted = skipped + count;
    uint64_t most = min_u64(gathering->group_count, 2 * wanted * gathering->workers);
    TRY(arena_charge(gathering->arena, 4 * most * sizeof(struct ranked)));
    AUTO_FREE struct shortlist *shortlists = allocate(gathering->workers, sizeof *shortlists);
    for (unsigned i = 0; i < gathering->workers; i++)
        shortlists[i].bar.rank = UINT64_MAX;
    struct contest contest = {plan, gathering->arena, wanted, shortlists};
    for (size_t i = 0; i < plan->key_count && plan->order == ORDER_NAME; i++)
        if (key_style_of(&plan->shapes[i]) == KEY_NAMED)
            place_names(&contest, i, labelers[i]);
    struct error *error = groups_visit(
        gathering->groups,
        (struct tuple_visitor){consider, &contest, screening_word(plan), least_of_interest});
    for (unsigned i = 0; i < gathering->workers; i++) {
        ARRAY_EACH(candidate, &shortlists[i].candidates)
            ARRAY_PUSH(out, *candidate);
        ARRAY_FREE(&shortlists[i].candidates);
    }
    if (!error) {
        keep_best(&contest, out);
        settle_place(&contest, out->items, wanted, skipped);
        qsort_r(out->items + skipped, count, sizeof *out->items, compare_ranked, &contest);
    }
    for (size_t i = 0; i < plan->key_count; i++)
        map_deinit(&contest.places[i]);
    return error;
}
