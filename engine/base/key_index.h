// Numbers 64-bit keys 1, 2, 3 and so on as they are added, and looks up many at a time.
#pragma once

#include "base/array.h"

#include <stdbool.h>

struct key_index {   // a zeroed one is empty
    uint64_t *keys;  // by number; keys[0] is unused
    uint64_t *slots; // a hash table, at most a quarter full
    unsigned bits;   // there are 2^bits slots
    size_t count;
};

void key_index_deinit(struct key_index *index);                     // leaves it empty and usable
size_t key_index_add(struct key_index *index, uint64_t key);        // or finds it
size_t key_index_find(const struct key_index *index, uint64_t key); // 0 when it is absent

// Looks up each `keys[i] >> shift`. Returns whether all were found.
bool key_index_find_all(const struct key_index *index, const uint64_t *keys, unsigned shift,
                        size_t count, uint64_t *numbers);
