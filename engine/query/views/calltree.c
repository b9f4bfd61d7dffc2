#include "query/views/calls.h"

#include "base/map.h"

typedef ARRAY(struct call_node) node_list;

static void build(const struct catalog *catalog, const struct table *stacks, node_list *nodes) {
    AUTO_ARRAY frame_list frames = {0};
    CLEANUP(map_deinit) struct map children = {0};
    ARRAY_PUSH(nodes, (struct call_node){0});
    for (size_t row = 0; row < stacks->row_count; row++) {
        if (!row_has_cost(stacks, row))
            continue;
        stack_frames(catalog, stacks->rows[row].keys[0].value, &frames);
        size_t node = 0;
        cost_add(&nodes->items[node].inclusive, stacks, row);
        for (size_t i = frames.count; i-- > 0;) {
            struct map_entry *child = map_insert(&children, node, frames.items[i].function, NULL);
            if (!child->number) {
                child->number = nodes->count;
                ARRAY_PUSH(nodes,
                           (struct call_node){frames.items[i].function, node, frames.count - i});
            }
            node = child->number;
            cost_add(&nodes->items[node].inclusive, stacks, row);
        }
        cost_add(&nodes->items[node].exclusive, stacks, row);
    }
}

// No child costs more than its parent, so the first of these hold every ancestor of their own.
static int compare_nodes(const void *left, const void *right, void *context) {
    const struct call_node *nodes = context;
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    return cost_compare(&nodes[a].inclusive, &nodes[b].inclusive) ?: THREE_WAY(a, b);
}

struct error *calltree_init(struct calltree *view, struct analysis *analysis,
                            const struct query *query, size_t most) {
    TRY(stack_costs(analysis, query, &view->stacks));
    AUTO_ARRAY node_list nodes = {0};
    build(analysis_catalog(analysis), &view->stacks, &nodes);
    AUTO_FREE size_t *ranked = allocate(nodes.count, sizeof *ranked);
    for (size_t i = 0; i < nodes.count; i++)
        ranked[i] = i;
    qsort_r(ranked, nodes.count, sizeof *ranked, compare_nodes, nodes.items);
    size_t kept = most ? min_u64(nodes.count - 1, most) + 1 : nodes.count;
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
