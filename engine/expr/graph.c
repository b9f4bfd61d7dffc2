#include "expr/graph.h"

#include "expr/bounds.h"

struct lookup *lookup_create(uint64_t *numbers, uint8_t *truths, size_t count) {
    struct lookup *lookup = NEW(struct lookup);
    *lookup =
        (struct lookup){.references = 1, .count = count, .numbers = numbers, .truths = truths};
    lookup->range = range_of_entries(lookup, 1, count - 1);
    return lookup;
}

void lookup_destroy(struct lookup *lookup) {
    if (!lookup || --lookup->references)
        return;
    free(lookup->numbers);
    free(lookup->truths);
    key_index_deinit(&lookup->members);
    free(lookup);
}

void graph_deinit(struct graph *graph) {
    ARRAY_EACH(node, &graph->nodes)
        lookup_destroy(node->lookup);
    ARRAY_FREE(&graph->nodes);
    map_deinit(&graph->index);
}

static node_id intern(struct graph *graph, struct node node) {
    uint64_t key = node.op | (uint64_t)node.operands[0] << 8 | (uint64_t)node.operands[1] << 36;
    // A node has at most one of these three.
    uint64_t subkey = node.operands[2] | node.value | (uintptr_t)node.lookup;
    bool added;
    struct map_entry *entry = map_insert(&graph->index, key, subkey, &added);
    if (added) {
        entry->number = graph->nodes.count;
        ARRAY_PUSH(&graph->nodes, node);
        if (node.lookup)
            node.lookup->references++;
    }
    return (node_id)entry->number;
}

// Gives the operation that has the same result with its operands swapped, where there is one.
static bool mirror(enum op *op) {
    switch (*op) {
    case OP_LESS:
        return *op = OP_GREATER, true;
    case OP_GREATER:
        return *op = OP_LESS, true;
    case OP_AT_MOST:
        return *op = OP_AT_LEAST, true;
    case OP_AT_LEAST:
        return *op = OP_AT_MOST, true;
    case OP_ADD:
    case OP_MULTIPLY:
    case OP_AND:
    case OP_OR:
    case OP_XOR:
    case OP_EQUAL:
    case OP_UNEQUAL:
        return true;
    default:
        return false;
    }
}

// Puts a constant on the right, where the kernels take it, and turns division by 2^n into bits.
static void normalize(struct graph *graph, struct node *node) {
    uint64_t constant;
    if (graph_is_constant(graph, node->operands[0], &constant) && mirror(&node->op)) {
        node_id left = node->operands[0];
        node->operands[0] = node->operands[1];
        node->operands[1] = left;
    }
    if (!graph_is_constant(graph, node->operands[1], &constant) ||
        __builtin_popcountll(constant) != 1)
        return;
    if (node->op == OP_DIVIDE || node->op == OP_MULTIPLY) {
        node->op = node->op == OP_DIVIDE ? OP_SHIFT_RIGHT : OP_SHIFT_LEFT;
        node->operands[1] = graph_constant(graph, (uint64_t)__builtin_ctzll(constant));
    } else if (node->op == OP_REMAINDER) {
        node->op = OP_AND;
        node->operands[1] = graph_constant(graph, constant - 1);
    }
}

node_id graph_add(struct graph *graph, struct node node) {
    if (operand_count(node.op) == 2)
        normalize(graph, &node);
    struct range operands[3] = {0};
    for (int i = 0; i < operand_count(node.op); i++)
        operands[i] = graph_node(graph, node.operands[i])->range;
    node.range = range_of(&node, operands);
    if (range_is_fixed(node.range))
        return intern(graph, (struct node){.op = node.range.may_be_known ? OP_CONSTANT : OP_UNKNOWN,
                                           .value = node.range.min,
                                           .range = node.range});
    int same = operand_passed_through(&node, operands);
    return same >= 0 ? node.operands[same] : intern(graph, node);
}

node_id graph_leaf(struct graph *graph, enum op op, uint64_t value) {
    return graph_add(graph, (struct node){.op = op, .value = value});
}

node_id graph_constant(struct graph *graph, uint64_t value) {
    return graph_leaf(graph, OP_CONSTANT, value);
}

node_id graph_unary(struct graph *graph, enum op op, node_id operand) {
    return graph_add(graph, (struct node){.op = op, .operands = {operand}});
}

node_id graph_binary(struct graph *graph, enum op op, node_id left, node_id right) {
    if (op == OP_BOTH || op == OP_EITHER) {
        left = graph_with(graph, OP_UNEQUAL, left, 0);
        right = graph_with(graph, OP_UNEQUAL, right, 0);
    }
    return graph_add(graph, (struct node){.op = op, .operands = {left, right}});
}

node_id graph_with(struct graph *graph, enum op op, node_id left, uint64_t constant) {
    return graph_binary(graph, op, left, graph_constant(graph, constant));
}

node_id graph_choose(struct graph *graph, node_id condition, node_id then, node_id otherwise) {
    return graph_add(graph,
                     (struct node){.op = OP_CHOOSE, .operands = {condition, then, otherwise}});
}

node_id graph_lookup(struct graph *graph, enum op op, node_id operand, struct lookup *lookup) {
    return graph_add(graph, (struct node){.op = op, .operands = {operand}, .lookup = lookup});
}

bool graph_is_constant(const struct graph *graph, node_id id, uint64_t *value) {
    *value = graph_node(graph, id)->value;
    return graph_node(graph, id)->op == OP_CONSTANT;
}

node_id graph_copy(struct graph *graph, const struct graph *from, node_id root, token_binder *bind,
                   void *context) {
    AUTO_FREE bool *needed = allocate(root + 1, sizeof *needed);
    needed[root] = true;
    for (node_id id = root + 1; id--;)
        for (int i = 0; needed[id] && i < operand_count(graph_node(from, id)->op); i++)
            needed[graph_node(from, id)->operands[i]] = true;

    AUTO_FREE node_id *copies = allocate(root + 1, sizeof *copies);
    for (node_id id = 0; id <= root; id++) {
        if (!needed[id])
            continue;
        struct node node = *graph_node(from, id);
        for (int i = 0; i < operand_count(node.op); i++)
            node.operands[i] = copies[node.operands[i]];
        copies[id] = bind && node.op == OP_TOKEN ? bind(context, (enum token_id)node.value)
                                                 : graph_add(graph, node);
    }
    return copies[root];
}
