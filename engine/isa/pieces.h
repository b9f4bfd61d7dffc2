// The stretches of code that must be swept together. A compiler moves cold blocks to a function of
// their own, which jumps back into the middle of the hot one; and hand-written variants of a
// routine jump into the one that follows them.
#pragma once

#include "base/array.h"
#include "isa/instruction.h"

#define MAX_FUNCTION_SIZE (2u << 20)

struct piece {
    int32_t offset; // from the start of the sampled function
    uint32_t size;
    uint8_t *bytes; // owned
};

typedef ARRAY(struct piece) piece_list;

// The function and those of its neighbours that jump into it, in order of address.
piece_list find_pieces(const struct isa *isa, void *tool, const struct isa_code *code,
                       const struct isa_function *source);

static inline bool jumps_directly(const struct outline *outline) {
    return outline->direct && (outline->flow == FLOW_JUMP || outline->flow == FLOW_BRANCH);
}
