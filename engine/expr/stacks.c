#include "expr/stacks.h"

// A stack's progress follows from its caller's, and a caller's id is the smaller.
struct progress {
    uint64_t bits;
    bool has_frames, passes;
};

static void advance(struct progress *progress, enum stack_test test, uint64_t mark,
                    uint64_t last_place) {
    bool is_first = !progress->has_frames;
    progress->has_frames = true;
    switch (test) {
    case STACK_HAS_EVERY:
        progress->bits |= mark;
        progress->passes = progress->bits == (last_place | (last_place - 1));
        break;
    case STACK_HAS_ONLY:
        progress->passes = mark && (is_first || progress->passes);
        break;
    case STACK_HAS_RUN:
        progress->bits = (progress->bits << 1 | 1) & mark;
        progress->passes |= (progress->bits & last_place) != 0;
        break;
    case STACK_LIES_IN_RUN:
        progress->bits = is_first ? mark : progress->bits << 1 & mark;
        progress->passes = progress->bits != 0;
        break;
    }
}

// What one instruction adds to the stack, innermost first.
static void list_frames(const struct catalog *catalog, enum catalog_table table,
                        uint64_t instruction, number_list *ids) {
    ids->count = 0;
    if (table == TABLE_INSTRUCTIONS) {
        ARRAY_PUSH(ids, instruction);
        return;
    }
    uint64_t next = catalog_instruction(catalog, instruction)->frame;
    do {
        const struct frame_row *frame = catalog_frame(catalog, next);
        ARRAY_PUSH(ids, table == TABLE_FUNCTIONS ? frame->function : frame->line);
        next = frame->inlined_into;
    } while (next);
}

bool stacks_narrow(const struct catalog *catalog, const struct token *token, enum stack_test test,
                   const uint64_t *marks, size_t places, uint8_t *truths) {
    uint64_t last = catalog_last_id(catalog, TABLE_STACKS);
    AUTO_FREE struct progress *progress = allocate(last + 1, sizeof *progress);
    AUTO_ARRAY number_list ids = {0};
    bool any = false;
    for (uint64_t id = 1; id <= last; id++) {
        const struct stack_row *stack = catalog_stack(catalog, id);
        progress[id] = progress[stack->caller];
        list_frames(catalog, token->table, stack->instruction, &ids);
        while (ids.count)
            advance(&progress[id], test, marks[ids.items[--ids.count]],
                    UINT64_C(1) << (places - 1));
        truths[id] &= progress[id].passes;
        any |= truths[id];
    }
    return any;
}
