#include "expr/stack_sets.h"

#include "expr/stacks.h"

#include <string.h>

struct search {
    struct lowering *lowering;
    const struct token *stack;
    const struct set *set;
    uint64_t last_id; // of the table that the stack is a set of
    uint64_t *marks;
    uint8_t *truths;
    size_t stack_count;
    number_list pairs;
};

static void search_deinit(struct search *search) {
    free(search->marks);
    free(search->truths);
    ARRAY_FREE(&search->pairs);
}

static bool narrow(struct search *search, enum stack_test test, size_t places) {
    return stacks_narrow(search->lowering->scope->catalog, search->stack, test, search->marks,
                         places, search->truths);
}

static void mark(struct search *search, uint64_t low, uint64_t high, size_t place) {
    for (uint64_t id = max_u64(low, 1); id <= min_u64(high, search->last_id); id++)
        search->marks[id] |= UINT64_C(1) << place;
}

static void mark_members(struct search *search, const struct member *members, size_t count,
                         size_t place) {
    set_pairs(&search->lowering->graph, members, count, &search->pairs);
    for (size_t i = 0; i < search->pairs.count; i += 2)
        mark(search, search->pairs.items[i], search->pairs.items[i + 1], place);
}

// Each id is a place of its own, taken as many at a time as a mark has bits.
static void require_every(struct search *search) {
    number_list *pairs = &search->pairs;
    set_pairs(&search->lowering->graph, search->set->members.items, search->set->members.count,
              pairs);
    if (!pairs->count || !pairs->items[0] || pairs->items[pairs->count - 1] > search->last_id) {
        memset(search->truths, 0, search->stack_count);
        return;
    }
    size_t places = 0;
    for (size_t i = 0; i < pairs->count; i += 2) {
        for (uint64_t id = pairs->items[i]; id <= pairs->items[i + 1]; id++) {
            mark(search, id, id, places++);
            if (places < STACK_RUN_LIMIT && id < pairs->items[pairs->count - 1])
                continue;
            if (!narrow(search, STACK_HAS_EVERY, places))
                return;
            memset(search->marks, 0, (search->last_id + 1) * sizeof *search->marks);
            places = 0;
        }
    }
}

// A pattern is one place, which any of its matches fills; a range is a place for each value.
static struct error *require_run(struct search *search, enum stack_test test) {
    const struct graph *graph = &search->lowering->graph;
    size_t places = 0;
    ARRAY_EACH(member, &search->set->members) {
        uint64_t low = member->matches ? 0 : graph_node(graph, member->low)->value;
        uint64_t more = member->matches ? 0 : graph_node(graph, member->high)->value - low;
        if (more >= STACK_RUN_LIMIT - places)
            return LOWERING_ERROR(search->lowering, member->span,
                                  "the limit is %d frames in ORDERED IN", STACK_RUN_LIMIT);
        if (member->matches)
            mark_members(search, member, 1, places++);
        for (uint64_t step = 0; !member->matches && step <= more; step++)
            mark(search, low + step, low + step, places++);
    }
    narrow(search, test, places);
    return NULL;
}

static struct error *decide(struct search *search, enum syntax_kind kind, bool stack_is_left) {
    if (kind == SYNTAX_ORDERED_IN)
        return require_run(search, stack_is_left ? STACK_LIES_IN_RUN : STACK_HAS_RUN);
    if (kind == SYNTAX_IN && !stack_is_left) {
        require_every(search);
        return NULL;
    }
    mark_members(search, search->set->members.items, search->set->members.count, 0);
    narrow(search, kind == SYNTAX_IN ? STACK_HAS_ONLY : STACK_HAS_EVERY, 1);
    return NULL;
}

static struct error *check_members(struct lowering *lowering, const struct set *set) {
    if (set->stack)
        return LOWERING_ERROR(lowering, set->span, "only one side of the test can be the stack");
    ARRAY_EACH(member, &set->members) {
        if (!member_is_constant(&lowering->graph, member))
            return LOWERING_ERROR(lowering, member->span,
                                  "the stack can be tested only against constants and FNAME()");
    }
    return NULL;
}

struct error *lower_stack_test(struct lowering *lowering, enum syntax_kind kind,
                               const struct set *left, const struct set *right, node_id *truth) {
    CLEANUP(search_deinit)
    struct search search = {.lowering = lowering,
                            .stack = left->stack ? left->stack : right->stack,
                            .set = left->stack ? right : left};
    TRY(check_members(lowering, search.set));
    TRY(lower_count_search(lowering, search.set->span));
    const struct catalog *catalog = lowering->scope->catalog;
    search.stack_count = catalog ? catalog_last_id(catalog, TABLE_STACKS) + 1 : 1;
    search.truths = allocate(search.stack_count, 1);
    if (catalog) {
        search.last_id = catalog_last_id(catalog, search.stack->table);
        search.marks = allocate(search.last_id + 1, sizeof *search.marks);
        memset(search.truths + 1, 1, search.stack_count - 1);
        TRY(decide(&search, kind, left->stack));
    }
    CLEANUP(lookup_cleanup)
    struct lookup *truths = lookup_create(NULL, TAKE(search.truths), search.stack_count);
    *truth = graph_lookup(&lowering->graph, OP_TEST,
                          graph_leaf(&lowering->graph, OP_TOKEN, TOKEN_STACK_ID), truths);
    return NULL;
}
