// The operations that formulas and exprs are made of. Private to expr/.
//
// Equal nodes are stored once, operands come before their users, and a node that its operands'
// ranges decide is folded as it is added.
#pragma once

#include "base/map.h"
#include "expr/expr.h"

enum op {
    // No operands
    OP_CONSTANT,
    OP_UNKNOWN,
    OP_TOKEN,  // in formulas
    OP_COLUMN, // in exprs
    OP_EXPID,  // in exprs
    // One
    OP_KEY, // unknown where it is -1
    OP_KNOWN,
    OP_POPCOUNT,
    OP_LOOKUP, // numbers[operand], where NO_NUMBER is unknown
    OP_TEST,   // truths[operand]
    OP_MEMBER, // whether it lies in one of the sorted pairs of `numbers`
    // Two
    OP_ADD,
    OP_SUBTRACT,
    OP_MULTIPLY,
    OP_DIVIDE,
    OP_REMAINDER,
    OP_AND,
    OP_OR,
    OP_XOR,
    OP_SHIFT_LEFT,
    OP_SHIFT_RIGHT,
    OP_EQUAL,
    OP_UNEQUAL,
    OP_LESS,
    OP_AT_MOST,
    OP_GREATER,
    OP_AT_LEAST,
    OP_BOTH, // of two truths, as is OP_EITHER
    OP_EITHER,
    // Three
    OP_CHOOSE,
};

typedef uint32_t node_id;

// Shared by the nodes that use it. An index past its end reads as entry 0.
struct lookup {
    size_t references, count;
    uint64_t *numbers;
    uint8_t *truths;
    struct range range; // of the entries from 1 on
    uint8_t *sieve;     // for a long list of single values: 0 at each place that no member has
};

enum {
    SIEVE_BITS = 15
};

static inline size_t sieve_place(uint64_t value) {
    return value * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SIEVE_BITS);
}

struct node {
    enum op op;
    node_id operands[3];
    uint64_t value; // the constant, the token or the column
    struct lookup *lookup;
    struct range range; // over any events
};

struct graph { // a zeroed one is empty
    ARRAY(struct node) nodes;
    struct map index;
};

struct formula {
    struct graph graph; // the root is last, and needs every node
    size_t expanded;
};

static inline int operand_count(enum op op) {
    return op < OP_KEY ? 0 : op < OP_ADD ? 1 : op < OP_CHOOSE ? 2 : 3;
}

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
