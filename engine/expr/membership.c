#include "expr/membership.h"

#include "expr/stack_sets.h"

enum {
    COMPARISONS_LIMIT = 4096, // that one test is written out to
    PAIRS_COMPARED = 4,       // more are searched
};

typedef ARRAY(node_id) node_list;

static struct error *add_range(struct lowering *lowering, const struct syntax_node *node,
                               struct member *member) {
    TRY(lower_value(lowering, node->operands[0], &member->low));
    TRY(lower_value(lowering, node->operands[1], &member->high));
    uint64_t low, high;
    if (graph_is_constant(&lowering->graph, member->low, &low) &&
        graph_is_constant(&lowering->graph, member->high, &high) && low > high)
        return LOWERING_ERROR(lowering, node->span, "this range is empty; put the lower end first");
    return NULL;
}

static struct error *add_members(struct lowering *lowering, uint32_t index, struct set *set) {
    const struct syntax_node *node = syntax_at(lowering, index);
    const struct term *term = &lowering->terms[index];
    if (node->kind == SYNTAX_LIST) {
        for (uint32_t next = node->operands[0]; next != NO_SYNTAX;
             next = syntax_at(lowering, next)->next)
            TRY(add_members(lowering, next, set));
        return NULL;
    }
    if (term->type == TERM_STACK)
        return LOWERING_ERROR(lowering, node->span, "the stack cannot be a member of a list");
    struct member member = {node->span, term->matches, term->node, term->node, term->table};
    if (node->kind == SYNTAX_RANGE)
        TRY(add_range(lowering, node, &member));
    ARRAY_PUSH(&set->members, member);
    return NULL;
}

static struct error *read_set(struct lowering *lowering, uint32_t index, struct set *set) {
    set->span = syntax_at(lowering, index)->span;
    set->stack = lowering->terms[index].token;
    return set->stack ? NULL : add_members(lowering, index, set);
}

static void set_deinit(struct set *set) {
    ARRAY_FREE(&set->members);
}

static struct error *too_large(struct lowering *lowering, struct span span) {
    return LOWERING_ERROR(lowering, span,
                          "this test passes the limit of %d comparisons; put the larger "
                          "set on the right of IN or SOME IN",
                          COMPARISONS_LIMIT);
}

// Every value of the set, in the order written.
static struct error *list_values(struct lowering *lowering, const struct set *set,
                                 node_list *values) {
    AUTO_ARRAY number_list pairs = {0};
    ARRAY_EACH(member, &set->members) {
        if (!member->matches && member->low == member->high) {
            ARRAY_PUSH(values, member->low);
            continue;
        }
        if (!member_is_constant(&lowering->graph, member))
            return LOWERING_ERROR(lowering, member->span, "a range here must have constant ends");
        set_pairs(&lowering->graph, member, 1, &pairs);
        for (size_t i = 0; i < pairs.count; i += 2) {
            uint64_t low = pairs.items[i], more = pairs.items[i + 1] - low;
            if (more >= COMPARISONS_LIMIT || values->count + more >= COMPARISONS_LIMIT)
                return too_large(lowering, member->span);
            for (uint64_t step = 0; step <= more; step++)
                ARRAY_PUSH(values, graph_constant(&lowering->graph, low + step));
        }
    }
    return NULL;
}

static node_id lies_between(struct graph *graph, node_id value, node_id low, node_id high) {
    if (low == high)
        return graph_binary(graph, OP_EQUAL, value, low);
    node_id above = graph_binary(graph, OP_AT_LEAST, value, low);
    return graph_binary(graph, OP_BOTH, above, graph_binary(graph, OP_AT_MOST, value, high));
}

// A hash table is quicker than a search, unless the ranges are long.
static void list_members(struct lookup *pairs) {
    enum {
        MOST_MEMBERS = 1 << 14
    };
    uint64_t members = 0;
    for (size_t i = 0; i < pairs->count; i += 2)
        members += min_u64(pairs->numbers[i + 1] - pairs->numbers[i], MOST_MEMBERS) + 1;
    for (size_t i = 0; members <= MOST_MEMBERS && i < pairs->count; i += 2)
        for (uint64_t step = 0; step <= pairs->numbers[i + 1] - pairs->numbers[i]; step++)
            key_index_add(&pairs->members, pairs->numbers[i] + step);
}

static node_id lies_in_pairs(struct graph *graph, node_id value, struct lookup *pairs) {
    if (!pairs) // false, but as unknown as the value
        return graph_with(graph, OP_LESS, value, 0);
    if (pairs->count / 2 > PAIRS_COMPARED)
        return graph_lookup(graph, OP_MEMBER, value, pairs);
    node_id found = graph_constant(graph, 0);
    for (size_t i = 0; i < pairs->count; i += 2) {
        node_id low = graph_constant(graph, pairs->numbers[i]);
        node_id inside =
            lies_between(graph, value, low, graph_constant(graph, pairs->numbers[i + 1]));
        found = graph_binary(graph, OP_EITHER, found, inside);
    }
    return found;
}

// `joint` is OP_BOTH for all of the left, or OP_EITHER for any.
static struct error *lower_containment(struct lowering *lowering, enum op joint,
                                       const struct set *left, const struct set *right,
                                       node_id *truth) {
    struct graph *graph = &lowering->graph;
    AUTO_ARRAY node_list values = {0};
    TRY(list_values(lowering, left, &values));
    CLEANUP(set_deinit) struct set varying = {0};
    ARRAY_EACH(member, &right->members)
        if (!member_is_constant(graph, member))
            ARRAY_PUSH(&varying.members, *member);
    if (values.count * (varying.members.count + 1) > COMPARISONS_LIMIT)
        return too_large(lowering, left->span);
    number_list numbers = {0};
    set_pairs(graph, right->members.items, right->members.count, &numbers);
    CLEANUP(lookup_cleanup)
    struct lookup *pairs = numbers.count ? lookup_create(numbers.items, NULL, numbers.count) : NULL;
    if (pairs && pairs->count / 2 > PAIRS_COMPARED)
        list_members(pairs);

    *truth = graph_constant(graph, joint == OP_BOTH && values.count);
    ARRAY_EACH(value, &values) {
        node_id found = lies_in_pairs(graph, *value, pairs);
        ARRAY_EACH(member, &varying.members)
            found = graph_binary(graph, OP_EITHER, found,
                                 lies_between(graph, *value, member->low, member->high));
        *truth = graph_binary(graph, joint, *truth, found);
    }
    return NULL;
}

static struct error *lower_run(struct lowering *lowering, const struct set *left,
                               const struct set *right, node_id *truth) {
    struct graph *graph = &lowering->graph;
    AUTO_ARRAY node_list run = {0};
    AUTO_ARRAY node_list whole = {0};
    TRY(list_values(lowering, left, &run));
    TRY(list_values(lowering, right, &whole));
    if (run.count <= whole.count && run.count * (whole.count - run.count + 1) > COMPARISONS_LIMIT)
        return too_large(lowering, left->span);
    *truth = graph_constant(graph, 0);
    for (size_t start = 0; run.count && start + run.count <= whole.count; start++) {
        node_id fits = graph_constant(graph, 1);
        for (size_t i = 0; i < run.count; i++)
            fits =
                graph_binary(graph, OP_BOTH, fits,
                             graph_binary(graph, OP_EQUAL, run.items[i], whole.items[start + i]));
        *truth = graph_binary(graph, OP_EITHER, *truth, fits);
    }
    return NULL;
}

static bool has_only_single_values(const struct set *set) {
    ARRAY_EACH(member, &set->members)
        if (member->matches || member->low != member->high)
            return false;
    return true;
}

// Whether each member of the set is a constant, or is made from an id of the table.
static bool holds_ids_of(const struct graph *graph, const struct set *set,
                         enum catalog_table table) {
    if (set->stack)
        return set->stack->table == table;
    AUTO_FREE bool *from_id = allocate(graph->nodes.count, sizeof *from_id);
    for (node_id id = 0; id < graph->nodes.count; id++) {
        const struct node *node = graph_node(graph, id);
        from_id[id] = node->op == OP_TOKEN && tokens[node->value].table == table;
        for (int i = node->op == OP_CHOOSE; i < operand_count(node->op); i++)
            from_id[id] |= from_id[node->operands[i]];
    }
    ARRAY_EACH(member, &set->members)
        if (member->matches
                ? member->table != table
                : !from_id[member->low] && !range_is_fixed(graph_node(graph, member->low)->range))
            return false;
    return true;
}

// A pattern gives ids, which an address or another table's id would equal only by chance.
static struct error *check_patterns(struct lowering *lowering, const struct set *set,
                                    const struct set *other) {
    ARRAY_EACH(member, &set->members)
        if (member->matches && !holds_ids_of(&lowering->graph, other, member->table))
            return LOWERING_ERROR(
                lowering, other->span, "%s",
                member->table == TABLE_FUNCTIONS
                    ? "this holds no functions; test FNAME() against LEAF, SYMBOL or STACK"
                : member->table == TABLE_SYSCALLS
                    ? "this holds no system calls; test SYSNAME() against SYSCALL_ID"
                    : "this holds no data objects; test DNAME() against DOBJ");
    return NULL;
}

struct error *lower_membership(struct lowering *lowering, const struct syntax_node *test,
                               node_id *truth) {
    CLEANUP(set_deinit) struct set left = {0};
    CLEANUP(set_deinit) struct set right = {0};
    TRY(read_set(lowering, test->operands[0], &left));
    TRY(read_set(lowering, test->operands[1], &right));
    TRY(check_patterns(lowering, &left, &right));
    TRY(check_patterns(lowering, &right, &left));
    if (left.stack || right.stack)
        return lower_stack_test(lowering, test->kind, &left, &right, truth);
    if (test->kind == SYNTAX_ORDERED_IN)
        return lower_run(lowering, &left, &right, truth);
    if (test->kind == SYNTAX_IN)
        return lower_containment(lowering, OP_BOTH, &left, &right, truth);
    bool swap = has_only_single_values(&right) &&
                (!has_only_single_values(&left) || left.members.count > right.members.count);
    return lower_containment(lowering, OP_EITHER, swap ? &right : &left, swap ? &left : &right,
                             truth);
}
