// What the insides of the C, C++ and Rust libraries' types mean to a programmer, by a type's name.
// Naming a field and labelling an address both follow this.
#pragma once

#include <stdbool.h>

// An atomic or a lock: one value, whatever the library keeps inside it.
bool type_is_one_value(const char *name);
// std::array and Rust's cells add a level that the source does not show.
bool type_is_transparent(const char *name);
// A node or a control block, which may only be there to hold a type of the program's.
bool type_is_wrapping(const char *name);
