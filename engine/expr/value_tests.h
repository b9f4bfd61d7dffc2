// Comparisons as the tests that the store can run on packed values. Private to expr/.
#pragma once

#include "expr/node.h"
#include "store/unpack.h"

// The test that `value OP constant` is. False when it is none, or no value passes.
bool value_test_of(enum op op, uint64_t constant, struct value_test *test);
// Turns a test of `value OP constant` into a test of the value. False when that cannot be done.
bool value_test_through(enum op op, uint64_t constant, struct value_test *test);
