// The operations that formulas and exprs are made of. Private to expr/.
#pragma once

#include "base/array.h"
#include "base/key_index.h"
#include "expr/range.h"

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
    struct range range;       // of the entries from 1 on
    struct key_index members; // of an OP_MEMBER, where they are few enough to list
};

struct node {
    enum op op;
    node_id operands[3];
    uint64_t value; // the constant, the token or the column
    struct lookup *lookup;
    struct range range; // over any events
};

static inline int operand_count(enum op op) {
    switch (op) {
    case OP_CONSTANT:
    case OP_UNKNOWN:
    case OP_TOKEN:
    case OP_COLUMN:
    case OP_EXPID:
        return 0;
    case OP_KEY:
    case OP_KNOWN:
    case OP_POPCOUNT:
    case OP_LOOKUP:
    case OP_TEST:
    case OP_MEMBER:
        return 1;
    case OP_CHOOSE:
        return 3;
    default:
        return 2;
    }
}
