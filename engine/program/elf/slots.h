// The global offset table: the slots through which code reaches functions and variables.
#pragma once

#include "base/map.h"
#include "program/elf/image.h"

struct slots {
    const struct image *image;
    GElf_Shdr tables[2];
    struct map names, addresses; // by the slot's address
};

void slots_init(struct slots *slots, const struct image *image);
void slots_deinit(struct slots *slots);

// The symbol that the loader will put in a slot, owned by the image; else NULL.
const char *slot_name(const struct slots *slots, uint64_t slot);
// For a slot with no symbol, where in the file itself it will point; else 0.
uint64_t slot_address(const struct slots *slots, uint64_t slot);
