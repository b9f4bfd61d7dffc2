#include "query/run/inclusive.h"

#include "query/run/call_sums.h"

#include <string.h>

struct visited {
    uint64_t words[KEY_WORDS_LIMIT];
    uint64_t stamp; // of the walk that put it here
};

// One worker's walk along a stack. Its set of visited rows empties by a change of stamp.
struct walk {
    const struct gathering *gathering;
    unsigned worker;
    uint64_t keys[KEY_WORDS_LIMIT];
    uint64_t tuple[TUPLE_WORDS_LIMIT];
    struct visited *visited;
    size_t capacity, count;
    uint64_t stamp;
};

static struct visited *find_visited(const struct walk *walk, const uint64_t *words) {
    struct tuple_shape shape = {.keys = walk->gathering->plan->shape.keys};
    size_t at = tuples_hash(shape, (struct tuples){.rows = words}, 0) >> 32;
    for (;; at++) {
        struct visited *visited = &walk->visited[at & (walk->capacity - 1)];
        if (visited->stamp != walk->stamp ||
            !memcmp(visited->words, words, shape.keys * sizeof *words))
            return visited;
    }
}

static void grow_visited(struct walk *walk) {
    AUTO_FREE struct visited *old = walk->visited;
    size_t old_capacity = walk->capacity;
    walk->capacity = old_capacity ? 2 * old_capacity : 128;
    walk->visited = allocate(walk->capacity, sizeof *walk->visited);
    for (size_t i = 0; i < old_capacity; i++)
        if (old[i].stamp == walk->stamp)
            *find_visited(walk, old[i].words) = old[i];
}

// Packs the keys into the tuple, and tells whether this stack had not been in that row yet.
static bool enter_row(struct walk *walk) {
    const struct plan *plan = walk->gathering->plan;
    pack_one(&plan->packing, walk->keys, walk->tuple);
    if (2 * walk->count >= walk->capacity)
        grow_visited(walk);
    struct visited *visited = find_visited(walk, walk->tuple);
    if (visited->stamp == walk->stamp)
        return false;
    visited->stamp = walk->stamp;
    memcpy(visited->words, walk->tuple, plan->shape.keys * sizeof *walk->tuple);
    walk->count++;
    return true;
}

static struct error *visit_frame(struct walk *walk, const struct catalog *catalog,
                                 uint64_t instruction, const struct frame_row *frame) {
    const struct plan *plan = walk->gathering->plan;
    bool is_known = false;
    for (size_t i = 0; i < plan->key_count; i++) {
        if (!shape_is_code(&plan->shapes[i]))
            continue;
        uint64_t id = code_key(catalog, token_id_of(plan->shapes[i].token), instruction, frame);
        walk->keys[i] = id ? id : UNKNOWN_KEY;
        is_known |= id != 0;
    }
    bool is_leaf = !walk->count; // whose row has the events' cost already
    if ((!is_known && !is_leaf) || !enter_row(walk) || is_leaf)
        return NULL;
    return groups_add_one(walk->gathering->groups, walk->worker, walk->tuple);
}

static struct error *walk_stack(struct walk *walk, const uint64_t *slot) {
    const struct plan *plan = walk->gathering->plan;
    const struct catalog *catalog = analysis_catalog(plan->analysis);
    unpack(&plan->stack_packing, slot, walk->keys);
    uint64_t any = 0;
    for (size_t i = 0; i < plan->inclusive_count; i++)
        any |= walk->tuple[plan->words[plan->inclusive[i]]] =
            slot[plan->stack_packing.word_count + i];
    walk->stamp++;
    walk->count = 0;
    for (uint64_t id = walk->keys[plan->key_count]; id && any;) {
        const struct stack_row *stack = catalog_stack(catalog, id);
        uint64_t frame_id = catalog_instruction(catalog, stack->instruction)->frame;
        do {
            const struct frame_row *frame = catalog_frame(catalog, frame_id);
            TRY(visit_frame(walk, catalog, stack->instruction, frame));
            frame_id = frame->inlined_into;
        } while (frame_id);
        id = stack->caller;
    }
    return NULL;
}

static struct error *walk_stacks(void *context, unsigned worker, const uint64_t *slots,
                                 size_t count) {
    struct walk *walk = (struct walk *)context + worker;
    const struct plan *plan = walk->gathering->plan;
    for (; count--; slots += plan->stack_packing.word_count + plan->inclusive_count)
        if (slots[0])
            TRY(walk_stack(walk, slots));
    return NULL;
}

struct error *spread_over_callers(const struct gathering *gathering) {
    uint64_t count;
    TRY(groups_finish(gathering->by_stack, &count));
    if (gathering->plan->key_count == 1)
        return add_call_sums(gathering);
    AUTO_FREE struct walk *walks = allocate(gathering->workers, sizeof *walks);
    for (unsigned i = 0; i < gathering->workers; i++)
        walks[i] = (struct walk){gathering, i};
    struct error *error =
        groups_visit(gathering->by_stack, (struct tuple_visitor){walk_stacks, walks});
    for (unsigned i = 0; i < gathering->workers; i++)
        free(walks[i].visited);
    return error;
}
