#include "query/groups/packing.h"

#include "base/array.h"

// A word is a number whose digits are its keys' codes. The first word has 1 added, so it is never
// the mark of an empty slot.

void packing_init(struct packing *packing) {
    *packing = (struct packing){.word_count = 1, .largest_first_word = 1};
}

void packing_add(struct packing *packing, struct range range) {
    struct packed_key key = {0};
    if (range.may_be_known && range.min != UNKNOWN_KEY) {
        key.least = range.min;
        key.unknown_code = min_u64(range.max, UNKNOWN_KEY - 1) - range.min + 1;
    }
    __uint128_t largest = (__uint128_t)packing->largest_last_word * key.unknown_code +
                          packing->largest_last_word + key.unknown_code;
    bool fits = largest < UINT64_MAX;
    packing->word_count += !fits;
    packing->largest_last_word = fits ? (uint64_t)largest : key.unknown_code;
    if (packing->word_count == 1)
        packing->largest_first_word = packing->largest_last_word + 1;
    key.word = packing->word_count - 1;
    key.opens_word = !fits || !packing->key_count;
    packing->keys[packing->key_count++] = key;
}

ALWAYS_INLINE uint64_t code_of(struct packed_key key, uint64_t value) {
    uint64_t distance = value - key.least;
    return distance < key.unknown_code ? distance : key.unknown_code;
}

VECTORIZED static void pack_key(struct packed_key key, struct vector vector, uint64_t addend,
                                uint64_t *restrict words, size_t count) {
    uint64_t marked[BATCH_ROWS];
    const uint64_t *values = vector.values;
    if (vector.known) {
        for (size_t i = 0; i < count; i++)
            marked[i] = values[i] | ((uint64_t)vector.known[i] - 1);
        values = marked;
    }
    if (key.opens_word)
        for (size_t i = 0; i < count; i++)
            words[i] = code_of(key, values[i]) + addend;
    else
        for (size_t i = 0; i < count; i++)
            words[i] = words[i] * (key.unknown_code + 1) + code_of(key, values[i]) + addend;
}

void pack_batch(const struct packing *packing, const struct vector *keys, size_t count,
                uint64_t (*words)[BATCH_ROWS]) {
    if (!packing->key_count || packing->keys[0].word)
        for (size_t i = 0; i < count; i++)
            words[0][i] = 1;
    for (size_t i = 0; i < packing->key_count; i++) {
        struct packed_key key = packing->keys[i];
        bool ends_first = !key.word && (i + 1 == packing->key_count || packing->keys[i + 1].word);
        pack_key(key, keys[i], ends_first, words[key.word], count);
    }
}

void pack_one(const struct packing *packing, const uint64_t *keys, uint64_t *words) {
    for (unsigned word = 0; word < packing->word_count; word++)
        words[word] = 0;
    for (size_t i = 0; i < packing->key_count; i++) {
        struct packed_key key = packing->keys[i];
        words[key.word] = words[key.word] * (key.unknown_code + 1) + code_of(key, keys[i]);
    }
    words[0]++;
}

void unpack(const struct packing *packing, const uint64_t *words, uint64_t *keys) {
    uint64_t rest = 0;
    for (size_t i = packing->key_count; i--;) {
        struct packed_key key = packing->keys[i];
        if (i + 1 == packing->key_count || packing->keys[i + 1].opens_word)
            rest = words[key.word] - !key.word;
        uint64_t code = rest;
        if (!key.opens_word) {
            code = rest % (key.unknown_code + 1);
            rest /= key.unknown_code + 1;
        }
        keys[i] = code == key.unknown_code ? UNKNOWN_KEY : key.least + code;
    }
}
