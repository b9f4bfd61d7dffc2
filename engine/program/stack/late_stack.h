// PEBS and IBS name the instruction that caused a sample, but its stack is that of the interrupt,
// which comes some instructions later, and perhaps after a call or a return.
#pragma once

#include "program/stack/unwind.h"

// Unwinds such a sample for the instruction at `pc`. `frames` holds the sample's call chain, which
// starts where the interrupt came, or nothing. Callers that cannot be trusted are cut off.
void unwind_late(struct space *space, const struct machine_state *state, uint64_t pc,
                 struct unwound *frames);
// Makes frames that were found from the interrupt those of the instruction at `pc`.
void fit_late_frames(struct space *space, uint64_t pc, struct unwound *frames);
