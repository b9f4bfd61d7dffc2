// Operations joined into an expression. Private to expr/.
//
// Equal nodes are stored once, operands come before their users, and a node that its operands'
// ranges decide is folded as it is added.
#pragma once

#include "base/map.h"
#include "expr/node.h"
#include "expr/tokens.h"

struct graph { // a zeroed one is empty
    ARRAY(struct node) nodes;
    struct map index;
};

struct formula {
    struct graph graph; // the root is last, and needs every node
    size_t expanded;
};

static inline const struct node *graph_node(const struct graph *graph, node_id id) {
    return &graph->nodes.items[id];
}

node_id graph_add(struct graph *graph, struct node node);
node_id graph_constant(struct graph *graph, uint64_t value);
node_id graph_leaf(struct graph *graph, enum op op, uint64_t value);
node_id graph_unary(struct graph *graph, enum op op, node_id operand);
node_id graph_binary(struct graph *graph, enum op op, node_id left, node_id right);
node_id graph_with(struct graph *graph, enum op op, node_id left, uint64_t constant);
node_id graph_choose(struct graph *graph, node_id condition, node_id then, node_id otherwise);
node_id graph_lookup(struct graph *graph, enum op op, node_id operand, struct lookup *lookup);
bool graph_is_constant(const struct graph *graph, node_id id, uint64_t *value);

// Adds what `root` needs of another graph. `bind`, when not NULL, gives the node for each token.
typedef node_id token_binder(void *context, enum token_id token);
node_id graph_copy(struct graph *graph, const struct graph *from, node_id root, token_binder *bind,
                   void *context);
void graph_deinit(struct graph *graph);

// Takes one of the two arrays, and gives the caller a reference.
struct lookup *lookup_create(uint64_t *numbers, uint8_t *truths, size_t count);
void lookup_destroy(struct lookup *lookup); // drops a reference
DEFINE_CLEANUP(lookup)
