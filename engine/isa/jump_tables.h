// Finds where a function's indirect jumps can go. It errs towards too many targets, which costs
// a little precision; too few could give a wrong address.
#pragma once

#include "base/array.h"
#include "isa/function.h"

// Reads a table at each address that the function mentions, and sets `table_target` on the places
// that it names. Sorts the references. Returns whether there was any table.
bool mark_jump_tables(struct function *function, const struct isa_code *code,
                      const struct isa_function *source, number_list *references);
