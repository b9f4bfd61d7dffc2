// What an object is about, told from its expression and never from its name.
#pragma once

#include "expr/formula.h"

bool shape_is(const struct shape *shape, enum token_id token); // the token, plain
bool shape_is_code(const struct shape *shape);                 // what a stack's frames have
bool shape_is_time(const struct shape *shape);
bool shape_is_virtual_address(const struct shape *shape); // or its line or page
bool shape_uses_data_address(const struct shape *shape);  // or anything found from it
