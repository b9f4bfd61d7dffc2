#include "isa/pieces.h"

#include <string.h>

#define FURTHEST_PIECE (UINT64_C(1) << 30)
#define MAX_NEIGHBOUR_BYTES (2 * MAX_FUNCTION_SIZE) // looked at, over all neighbours
#define ALIGNMENT 16                                // padding between functions is less

typedef ARRAY(struct isa_function) function_list;

static void add_targets(const struct isa *isa, void *tool, const struct isa_function *function,
                        number_list *targets) {
    struct outline outline;
    for (uint64_t offset = 0;
         offset < function->size &&
         isa->outline(tool, function->bytes + offset, function->size - offset, &outline);
         offset += outline.length)
        if (jumps_directly(&outline) && offset + (uint64_t)outline.target >= function->size)
            ARRAY_PUSH(targets, function->start + offset + (uint64_t)outline.target);
}

static bool jumps_into(const struct isa *isa, void *tool, const struct isa_function *from,
                       const struct isa_function *into) {
    AUTO_ARRAY number_list targets = {0};
    add_targets(isa, tool, from, &targets);
    ARRAY_EACH(target, &targets)
        if (*target > into->start && *target - into->start < into->size)
            return true;
    return false;
}

static bool overlaps_any(const function_list *functions, uint64_t start, uint64_t size) {
    ARRAY_EACH(function, functions)
        if (start - function->start < function->size || function->start - start < size)
            return true;
    return false;
}

static struct piece copy_piece(const struct isa_function *function, uint64_t origin) {
    return (struct piece){(int32_t)(function->start - origin), function->size,
                          memcpy(allocate(function->size, 1), function->bytes, function->size)};
}

static int compare_pieces(const void *left, const void *right) {
    return THREE_WAY(((const struct piece *)left)->offset, ((const struct piece *)right)->offset);
}

piece_list find_pieces(const struct isa *isa, void *tool, const struct isa_code *code,
                       const struct isa_function *source) {
    piece_list pieces = {0};
    AUTO_ARRAY number_list exits = {0};
    AUTO_ARRAY function_list seen = {0};
    ARRAY_PUSH(&pieces, copy_piece(source, source->start));
    ARRAY_PUSH(&seen, *source);
    add_targets(isa, tool, source, &exits);
    ARRAY_PUSH(&exits, source->start - 1);
    ARRAY_PUSH(&exits, source->start - ALIGNMENT);
    uint64_t looked_at = 0;
    ARRAY_EACH(exit, &exits) {
        struct isa_function other;
        if (looked_at > MAX_NEIGHBOUR_BYTES || overlaps_any(&seen, *exit, 1) ||
            *exit - source->start + FURTHEST_PIECE > 2 * FURTHEST_PIECE ||
            !code->function_at(code->context, *exit, &other) || other.size > MAX_FUNCTION_SIZE ||
            overlaps_any(&seen, other.start, other.size))
            continue;
        ARRAY_PUSH(&seen, other);
        looked_at += other.size;
        if (jumps_into(isa, tool, &other, source))
            ARRAY_PUSH(&pieces, copy_piece(&other, source->start));
    }
    ARRAY_SORT(&pieces, compare_pieces);
    return pieces;
}
