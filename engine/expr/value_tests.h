// Masks, shifts and comparisons as what the store can do on packed values. Private to expr/.
#pragma once

#include "expr/node.h"
#include "store/unpack.h"

// Turns some bits of `value OP constant` into bits of the value. False when that cannot be done.
bool value_bits_through(enum op op, uint64_t constant, struct value_bits *bits);
// The test that `bits OP constant` is. False when it is none, or no value passes.
bool value_test_of(struct value_bits bits, enum op op, uint64_t constant, struct value_test *test);
