#include "isa/awaited.h"

#include "isa/decoder.h"
#include "isa/spin.h"

#include <string.h>

enum {
    REACH = 200 // instructions on each side of the loop
};

static bool is_same_word(struct function *function, uint32_t one, uint32_t other) {
    struct isa_operand a = function_instruction(function, one)->operand;
    struct isa_operand b = function_instruction(function, other)->operand;
    if (a.base == SLOT_HERE)
        a.displacement += function->places[one].offset - function->places[other].offset;
    return function_instruction(function, one)->access && a.base == b.base && a.index == b.index &&
           a.displacement == b.displacement;
}

// The operations do not model atomic instructions, so the mnemonic has to tell.
static bool has_mnemonic(struct isa_decoder *decoder, const struct place *place,
                         const char *const *parts) {
    struct isa_line line;
    isa_disassemble(decoder, place->bytes, place->length, 0, &line);
    while (*parts && !strstr(line.text, *parts))
        parts++;
    return *parts;
}

// The last thread to arrive at a barrier takes another way, before any looks at the word. One that
// has drawn a ticket only compares it with the word.
static bool branches_first(struct function *function, const struct way *way_in, uint32_t poll) {
    for (unsigned i = 1; i < way_in->length && !is_same_word(function, way_in->places[i], poll);
         i++)
        if (function->places[way_in->places[i]].flow == FLOW_BRANCH)
            return true;
    return false;
}

static enum awaited told_by(struct isa_decoder *decoder, struct function *function, uint32_t atomic,
                            const struct way *loop, uint32_t poll) {
    static const char *const counts[] = {"add", "sub", "inc", "dec", NULL};
    static const char *const draws[] = {"xadd", "ldadd", NULL};
    const struct place *place = &function->places[atomic];
    struct way way;
    if (!has_mnemonic(decoder, place, counts))
        return is_same_word(function, atomic, poll) ? AWAITED_LOCK : AWAITED_WORK;
    if (!find_way(function, atomic, is_plain, lies_on, loop, &way))
        return AWAITED_WORK;
    if (is_same_word(function, atomic, poll)) // unless it takes a job, and comes back for the next
        return find_way(function, poll, NULL, is_place, &atomic, &way) &&
                       way.length <= loop->length + 4
                   ? AWAITED_WORK
                   : AWAITED_BARRIER;
    if (branches_first(function, &way, poll))
        return AWAITED_BARRIER;
    return has_mnemonic(decoder, place, draws) ? AWAITED_LOCK : AWAITED_WORK;
}

enum awaited isa_awaited(struct isa_decoder *decoder, struct isa_function code, uint64_t pc) {
    struct scene scene;
    if (!decoder_locate_in(decoder, code, code.start, &scene))
        return AWAITED_UNKNOWN;
    struct function *function = scene.function;
    int64_t offset = (int64_t)(pc - code.start);
    uint32_t here =
        COUNT_LEADING(place, function->places, function->count, place->offset <= offset) - 1;
    struct way loop;
    if (here >= function->count || !find_way_round(function, here, NULL, &loop))
        return AWAITED_UNKNOWN;
    unsigned index = last_shared_access(function, &loop);
    if (index == loop.length)
        return AWAITED_UNKNOWN;
    enum awaited awaited = AWAITED_WORK;
    for (uint32_t place = here - min_u64(here, REACH);
         place < min_u64(function->count, here + REACH) && awaited == AWAITED_WORK; place++)
        if (function_instruction(function, place)->access & ACCESS_ATOMIC)
            awaited = told_by(decoder, function, place, &loop, loop.places[index]);
    return awaited;
}
