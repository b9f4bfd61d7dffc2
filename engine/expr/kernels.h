// The loops over a batch, built once for each instruction set and chosen at run time.
// Private to expr/. An unknown row holds any value, and no kernel may trap on it.
#pragma once

#include "expr/node.h"
#include "expr/vector.h"

struct step { // one operation on one batch
    const struct node *node;
    size_t count;
    struct vector operands[3];
    bool right_is_constant; // then `constant` stands for operands[1], which is not set
    uint64_t constant;
    bool may_be_unknown;
    uint64_t *values; // room for the result
    uint8_t *known;
};

struct kernels {
    // Fills `values`, and returns which rows are known: `known`, an operand's, or NULL for all.
    const uint8_t *(*run)(const struct step *step);
    void (*zero_unknown)(uint64_t *values, const uint8_t *known, size_t count);
};

const struct kernels *kernels_choose(void);
