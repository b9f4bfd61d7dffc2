#include "isa/fence.h"

#include "isa/lookahead.h"

#include <string.h>

enum {
    REACH = 8 // instructions from the store to its fence
};

// mfence, or what compilers prefer to it: a locked add or or of 0 to a word of the stack.
static bool is_x86_fence(const struct place *place) {
    const uint8_t *bytes = place->bytes;
    if (place->length == 3)
        return !memcmp(bytes, "\x0f\xae\xf0", 3);
    if (place->length < 5 || bytes[0] != 0xf0 || bytes[place->length - 1])
        return false;
    bytes += 1 + (bytes[1] == 0x48);
    return bytes[0] == 0x83 && (bytes[1] & 0x37) == 4 && bytes[2] == 0x24;
}

static bool follows_straight_on(const struct place *place) {
    return place->fallen_into && !place->entered && !place->table_target &&
           place->first_jumper == NO_PLACE && place[-1].flow == FLOW_NEXT;
}

static uint64_t register_bit(unsigned slot) {
    return slot < ISA_REGISTERS ? UINT64_C(1) << slot : 0;
}

static uint64_t written_registers(const struct instruction *instruction) {
    uint64_t written = 0;
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].code != OP_STORE)
            written |= register_bit(instruction->ops[i].out);
    return written;
}

// A spilled register, or the byte by which a collector's write barrier marks a card.
static bool is_bookkeeping(const struct isa *isa, const struct instruction *store) {
    return store->operand.base == isa->sp ||
           (store->size == 1 && store->operand.index < ISA_REGISTERS);
}

uint32_t store_behind_fence(const struct scene *scene, struct found_address *located) {
    struct function *function = scene->function;
    const struct place *here = &function->places[scene->place];
    if (function->isa != &isa_x86_64 || !follows_straight_on(here) || !is_x86_fence(here - 1))
        return NO_PLACE;
    uint64_t written = 0;
    for (uint32_t place = scene->place - 1, steps = 0;
         steps < REACH && follows_straight_on(&function->places[place]); steps++) {
        const struct instruction *instruction = function_instruction(function, --place);
        const struct isa_operand *operand = &instruction->operand;
        written |= written_registers(instruction);
        if (instruction->unsupported)
            break;
        if (!(instruction->access & ACCESS_STORE) || is_bookkeeping(function->isa, instruction))
            continue;
        if (written & (register_bit(operand->base) | register_bit(operand->index)))
            break;
        *located =
            operand_address(scene->state, operand, scene->start + function->places[place].offset);
        return bits_complete(located->address) ? place : NO_PLACE;
    }
    return NO_PLACE;
}
