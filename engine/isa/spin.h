// Finds spin loops: the shortest cycles through a pause that store nothing but locals.
#pragma once

#include "isa/function.h"

// Sets `spins` on their places, and `poll` where the loop reads memory.
void mark_spin_loops(struct function *function);
