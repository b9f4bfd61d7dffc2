// The decoder's state: the disassembler library, and a bounded cache of swept functions.
#pragma once

#include "base/map.h"
#include "isa/lookback.h"

enum {
    RECENT_PLACES = 4096
};

struct isa_decoder {
    const struct isa *isa;
    void *tool;
    struct map functions; // by (file, address in it), or by (0, hash of the bytes)
    size_t footprint;
    struct trail trail;
    uint32_t recent_places[RECENT_PLACES]; // by a hash of the address; each is only a guess
};

// Empties a cache that has outgrown its bound, which ends the life of every scene.
void decoder_trim(struct isa_decoder *decoder);
// Sets all of a scene but its state. False when no known instruction starts at the address.
bool decoder_locate(struct isa_decoder *decoder, const struct isa_code *code, uint64_t address,
                    struct scene *scene);
// Trims, and does the same in one function's code.
bool decoder_locate_in(struct isa_decoder *decoder, struct isa_function code, uint64_t address,
                       struct scene *scene);
