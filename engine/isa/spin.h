// Finds spin loops: the shortest cycles through a pause that store nothing but locals.
#pragma once

#include "isa/way_round.h"

// Sets `spins` on their places, and `poll` where the loop reads memory.
void mark_spin_loops(struct function *function);

bool accesses_own_frame(struct function *function, const struct instruction *instruction);
// The index of a way's last load or atomic instruction outside the frame, or the way's length.
unsigned last_shared_access(struct function *function, const struct way *way);
