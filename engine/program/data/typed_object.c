#include "program/data/typed_object.h"

void keep_outermost(struct typed_object *best, struct typed_object other) {
    if (!best->type || other.type->size > best->type->size ||
        (other.type->size == best->type->size && other.type->members.count &&
         !best->type->members.count))
        *best = other;
}

static bool may_be_array(const struct data_clues *clues, const struct type *type) {
    // A constant that reaches past the type is how a header is cast to a larger struct.
    bool reaches_past = clues->has_base && clues->displacement >= (int64_t)type->size;
    return clues->block->size % type->size == 0 && !type_is_open_ended(type) && !reaches_past;
}

void offer_pointer(struct typed_object *best, const struct data_clues *clues, uint64_t address,
                   struct type *target, uint64_t value) {
    const struct heap_block *block = clues->block;
    if (block && value - block->start >= block->size)
        return;
    bool is_first = block && value == block->start;
    if (address - value < target->size || (is_first && type_is_open_ended(target)))
        keep_outermost(best, (struct typed_object){target, value});
    else if (is_first && may_be_array(clues, target))
        keep_outermost(
            best, (struct typed_object){target, address - (address - value) % target->size, true});
}
