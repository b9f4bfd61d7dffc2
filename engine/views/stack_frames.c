#include "views/stack_frames.h"

void add_own_frames(const struct catalog *catalog, uint64_t stack, frame_list *frames) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    uint64_t id = catalog_instruction(catalog, instruction)->frame;
    do {
        const struct frame_row *frame = catalog_frame(catalog, id);
        ARRAY_PUSH(frames, (struct stack_frame){frame->function, frame->line, instruction});
        id = frame->inlined_into;
    } while (id);
}

void stack_frames(const struct catalog *catalog, uint64_t stack, frame_list *frames) {
    frames->count = 0;
    for (; stack; stack = catalog_stack(catalog, stack)->caller)
        add_own_frames(catalog, stack, frames);
}
