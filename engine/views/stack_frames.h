// A stack as a list of frames.
#pragma once

#include "base/array.h"
#include "store/catalog.h"

struct stack_frame {
    uint64_t function, line, instruction;
};

typedef ARRAY(struct stack_frame) frame_list;

// Replaces the list with a stack's frames, innermost first, the inlined ones too.
void stack_frames(const struct catalog *catalog, uint64_t stack, frame_list *frames);
// Appends those of its last instruction alone.
void add_own_frames(const struct catalog *catalog, uint64_t stack, frame_list *frames);
