// A tuple without its key, and with each value in no more bits than it needs. Most take one word.
//
// The top bit of a sum's field is its guard. Whoever finds it set after a batch must move the
// word's contents to a full tuple, so a sum never runs into its neighbour.
#pragma once

#include "query/groups/tuple.h"

enum {
    LEAN_HEADROOM = 11 // bits of a sum beyond those of its values: for a batch, and the guard
};

struct lean_field {
    uint8_t word, shift, bits; // no bits: the value is always 0
};

struct lean_word {
    uint64_t guards;
    uint64_t flags; // bits that are joined by OR, and not added
    uint64_t mark;  // a flag that every tuple sets
    bool is_maximum;
};

struct lean_layout {
    struct tuple_shape shape;
    struct lean_field fields[TUPLE_WORDS_LIMIT]; // by the word of the full tuple
    struct lean_word words[TUPLE_WORDS_LIMIT];
    size_t word_count;
    size_t stride; // in words, so that a short tuple lies in one cache line
};

// `value_bits` has the most bits that each word of a tuple may use. Unless `keeps_zeros`, a tuple
// of zeros leaves no trace. False for a shape that has no lean form.
bool lean_layout_init(struct lean_layout *layout, struct tuple_shape shape,
                      const uint8_t *value_bits, bool keeps_zeros);

// Packs one lean word of each tuple. The result is `room`, or one of the columns.
const uint64_t *lean_pack(const struct lean_layout *layout, size_t word,
                          const uint64_t *const *columns, size_t count, uint64_t *room);
// Writes the full tuple.
void lean_unpack(const struct lean_layout *layout, uint64_t key, const uint64_t *lean,
                 uint64_t *tuple);

ALWAYS_INLINE uint64_t lean_join(struct lean_word word, uint64_t held, uint64_t more) {
    if (word.is_maximum)
        return more > held ? more : held;
    return held + (more & ~(held & word.flags));
}

ALWAYS_INLINE uint64_t lean_field_of(struct lean_field field, const uint64_t *lean) {
    return field.bits ? lean[field.word] >> field.shift & UINT64_MAX >> (64 - field.bits) : 0;
}

ALWAYS_INLINE bool lean_is_used(const struct lean_layout *layout, const uint64_t *lean) {
    uint64_t any = 0;
    for (size_t word = 0; word < layout->word_count; word++)
        any |= lean[word];
    return any;
}
