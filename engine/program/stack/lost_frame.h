// Finds a frame that is addressed by the frame pointer, when that register is not known: /proc
// shows only the stack pointer and the program counter of a thread that sleeps.
#pragma once

#include "program/process/space.h"
#include "program/stack/frame_rules.h"

// Sets the rule's frame register, for the code at `address`. False when the stack shows no proof.
bool recover_frame_register(const struct space *space, const struct mapping *mapping,
                            uint64_t address, const struct frame_rule *rule,
                            struct machine_state *state);
