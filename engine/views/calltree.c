#include "views/calls.h"

#include "base/map.h"
#include "base/ranks.h"

typedef ARRAY(struct call_node) node_list;

struct builder {
    const struct catalog *catalog;
    node_list *nodes;
    struct map children;
    size_t *node_of_stack; // 0 until it is known
    frame_list frames;
    ARRAY(uint64_t) unplaced;
};

static size_t child_of(struct builder *builder, size_t parent, uint64_t function) {
    struct map_entry *child = map_insert(&builder->children, parent, function, NULL);
    if (!child->number) {
        size_t depth = builder->nodes->items[parent].depth + 1;
        child->number = builder->nodes->count;
        ARRAY_PUSH(builder->nodes, (struct call_node){function, parent, depth});
    }
    return child->number;
}

// Goes up only as far as a caller that has its node already.
static size_t place_stack(struct builder *builder, uint64_t stack) {
    for (; stack && !builder->node_of_stack[stack];
         stack = catalog_stack(builder->catalog, stack)->caller)
        ARRAY_PUSH(&builder->unplaced, stack);
    size_t node = builder->node_of_stack[stack];
    while (builder->unplaced.count) {
        stack = builder->unplaced.items[--builder->unplaced.count];
        builder->frames.count = 0;
        add_own_frames(builder->catalog, stack, &builder->frames);
        for (size_t i = builder->frames.count; i-- > 0;)
            node = child_of(builder, node, builder->frames.items[i].function);
        builder->node_of_stack[stack] = node;
    }
    return node;
}

static void build(const struct catalog *catalog, const struct table *stacks, node_list *nodes) {
    AUTO_FREE size_t *node_of_stack =
        allocate(catalog_last_id(catalog, TABLE_STACKS) + 1, sizeof *node_of_stack);
    struct builder builder = {catalog, nodes, .node_of_stack = node_of_stack};
    ARRAY_PUSH(nodes, (struct call_node){0});
    for (size_t row = 0; row < stacks->row_count; row++) {
        if (!row_has_cost(stacks, row))
            continue;
        size_t node = place_stack(&builder, stacks->rows[row].keys[0].value);
        cost_add(&nodes->items[node].inclusive, stacks, row);
        cost_add(&nodes->items[node].exclusive, stacks, row);
    }
    for (size_t node = nodes->count; node-- > 1;) // a child comes after its parent
        for (size_t i = 0; i < stacks->metric_count; i++)
            nodes->items[nodes->items[node].parent].inclusive.of[i].count +=
                nodes->items[node].inclusive.of[i].count;
    map_deinit(&builder.children);
    ARRAY_FREE(&builder.frames);
    ARRAY_FREE(&builder.unplaced);
}

// No child costs more than its parent, so the first of these hold every ancestor of their own.
static int compare_nodes(const void *left, const void *right, void *context) {
    const struct call_node *nodes = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return cost_compare(&nodes[a].inclusive, &nodes[b].inclusive) ?: THREE_WAY(a, b);
}

// Lists the nodes that may be among the `kept` costliest, going by the first metric alone.
static size_t list_contenders(const node_list *nodes, size_t kept, size_t *contenders) {
    AUTO_FREE uint64_t *costs = allocate(nodes->count, sizeof *costs);
    for (size_t i = 0; i < nodes->count; i++)
        costs[i] = nodes->items[i].inclusive.of[0].count;
    uint64_t least = value_at_rank(costs, nodes->count, kept);
    size_t count = 0;
    for (size_t i = 0; i < nodes->count; i++)
        if (costs[i] >= least)
            contenders[count++] = i;
    return count;
}

struct error *calltree_init(struct calltree *view, struct analysis *analysis,
                            const struct query *query, size_t most) {
    TRY(stack_costs(analysis, query, &view->stacks));
    AUTO_ARRAY node_list nodes = {0};
    build(analysis_catalog(analysis), &view->stacks, &nodes);
    AUTO_FREE size_t *ranked = allocate(nodes.count, sizeof *ranked);
    size_t kept = most ? min_u64(nodes.count - 1, most) + 1 : nodes.count;
    qsort_r(ranked, list_contenders(&nodes, kept, ranked), sizeof *ranked, compare_nodes,
            nodes.items);
    view->hidden = nodes.count - kept;

    // A node's place in depth-first order follows from the sizes of the subtrees before it.
    AUTO_FREE struct placing {
        size_t descendants, position, next_child;
    } *placings = allocate(nodes.count, sizeof *placings);
    for (size_t rank = kept; rank-- > 1;)
        placings[nodes.items[ranked[rank]].parent].descendants +=
            placings[ranked[rank]].descendants + 1;
    ARRAY_RESERVE(&view->nodes, kept);
    view->nodes.count = kept;
    for (size_t rank = 0; rank < kept; rank++) {
        struct call_node node = nodes.items[ranked[rank]];
        struct placing *placing = &placings[ranked[rank]], *parent = &placings[node.parent];
        placing->position = parent->next_child;
        parent->next_child += placing->descendants + 1;
        placing->next_child = placing->position + 1;
        node.parent = parent->position;
        view->nodes.items[placing->position] = node;
    }
    return NULL;
}

void calltree_deinit(struct calltree *view) {
    table_deinit(&view->stacks);
    ARRAY_FREE(&view->nodes);
}
