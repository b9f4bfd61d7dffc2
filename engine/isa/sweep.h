// Decodes a function from its start, and finds the ways between its instructions.
#pragma once

#include "isa/function.h"

// The caller ends it with function_destroy.
struct function *sweep_function(const struct isa *isa, void *tool, const struct isa_code *code,
                                const struct isa_function *source, size_t *footprint);
