// Packs several keys into as few words as their ranges allow. The words sort as the keys do, with
// the unknown key last.
#pragma once

#include "expr/range.h"
#include "expr/vector.h"
#include "query/groups/tuple.h"

#define UNKNOWN_KEY UINT64_MAX

struct packed_key {
    uint64_t least;
    uint64_t unknown_code; // a known key's code is its distance from the least
    unsigned word;
    bool opens_word;
};

struct packing {
    struct packed_key keys[KEY_WORDS_LIMIT];
    size_t key_count;
    unsigned word_count;
    uint64_t largest_first_word, largest_last_word;
};

void packing_init(struct packing *packing);
void packing_add(struct packing *packing, struct range range);

// `words` has an array for each word. A key outside its range is packed as unknown.
void pack_batch(const struct packing *packing, const struct vector *keys, size_t count,
                uint64_t (*words)[BATCH_ROWS]);
void pack_one(const struct packing *packing, const uint64_t *keys, uint64_t *words);
void unpack(const struct packing *packing, const uint64_t *words, uint64_t *keys);
