// Finds the function that a tail call took off the stack. Its caller's call instruction still
// names it.
#pragma once

#include "program/process/space.h"

// `call` lies inside a call. The next frame inwards is at the address `next`, whose instruction is
// `callee`. Returns the first instruction of the function that was called, where that is known and
// is another; else 0.
uint64_t tail_caller(struct space *space, uint64_t call, uint64_t next, uint64_t callee);
