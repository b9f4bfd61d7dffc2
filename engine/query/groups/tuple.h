// A group's tuple: the words of its packed key, then the words that gather its events.
// The first word is never 0, which marks an empty slot.
#pragma once

#include "base/error.h"
#include "base/simd.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    KEY_WORDS_LIMIT = 10,
    TUPLE_WORDS_LIMIT = 80
};

struct tuple_shape { // how many words of each kind, in the tuple's order
    unsigned keys, sums, maxima, bitmaps;
};

// Loops over tuples are compiled once for each of these shapes, and once more for any other.
#define COMMON_TUPLE_SHAPES(X)                                                                     \
    X(1, 1, 0, 0)                                                                                  \
    X(1, 2, 0, 0)                                                                                  \
    X(1, 3, 0, 0)                                                                                  \
    X(1, 0, 0, 1)                                                                                  \
    X(1, 1, 0, 1)                                                                                  \
    X(1, 2, 0, 1)                                                                                  \
    X(1, 2, 2, 0)                                                                                  \
    X(1, 2, 2, 1)                                                                                  \
    X(2, 2, 0, 0)                                                                                  \
    X(2, 2, 0, 1)

ALWAYS_INLINE size_t tuple_words(struct tuple_shape shape) {
    return shape.keys + shape.sums + shape.maxima + shape.bitmaps;
}

// Tuples to be added: word by word in columns, or else one after another.
struct tuples {
    const uint64_t *const *columns;
    const uint64_t *rows;
};

struct tuple_visitor {
    // Gets runs of slots, some of them empty, which last until it returns.
    struct error *(*visit)(void *context, unsigned worker, const uint64_t *slots, size_t count);
    void *context;
    // If not 0, tuples that have less than `least` now gives in this word may be left out.
    size_t screened_word;
    uint64_t (*least)(void *context, unsigned worker);
};

ALWAYS_INLINE uint64_t tuples_word(struct tuple_shape shape, struct tuples tuples, size_t row,
                                   size_t word) {
    return tuples.columns ? tuples.columns[word][row]
                          : tuples.rows[row * tuple_words(shape) + word];
}

ALWAYS_INLINE uint64_t tuples_hash(struct tuple_shape shape, struct tuples tuples, size_t row) {
    // The golden ratio spreads a dense run of keys, such as a heap's lines, with few collisions.
    const uint64_t golden = 0x9e3779b97f4a7c15;
    uint64_t hash = tuples_word(shape, tuples, row, 0) * golden;
    for (size_t word = 1; word < shape.keys; word++)
        hash = ((hash ^ hash >> 32) + tuples_word(shape, tuples, row, word)) * golden;
    return hash;
}

// Gathers a tuple into a slot that is empty or has its key.
ALWAYS_INLINE void tuple_merge(struct tuple_shape shape, uint64_t *slot, struct tuples tuples,
                               size_t row) {
    size_t word = 0;
#pragma GCC unroll 4
    for (unsigned i = 0; i < shape.keys; i++, word++)
        slot[word] = tuples_word(shape, tuples, row, word);
    typedef uint64_t pair __attribute__((vector_size(16), aligned(8), may_alias));
#pragma GCC unroll 2
    for (unsigned i = 0; i < shape.sums / 2; i++, word += 2)
        *(pair *)&slot[word] += (pair){tuples_word(shape, tuples, row, word),
                                       tuples_word(shape, tuples, row, word + 1)};
    if (shape.sums % 2) {
        slot[word] += tuples_word(shape, tuples, row, word);
        word++;
    }
#pragma GCC unroll 2
    for (unsigned i = 0; i < shape.maxima; i++, word++) {
        uint64_t value = tuples_word(shape, tuples, row, word);
        slot[word] = value > slot[word] ? value : slot[word];
    }
    for (unsigned i = 0; i < shape.bitmaps; i++, word++)
        slot[word] |= tuples_word(shape, tuples, row, word);
}
