#include "query/groups/lean_tuple.h"

#include "base/array.h"

enum {
    WORD_BITS = 64,
    LINE_WORDS = 8,
};

static bool is_sum(struct tuple_shape shape, size_t word) {
    return word < shape.keys + shape.sums;
}

static bool is_maximum(struct tuple_shape shape, size_t word) {
    return !is_sum(shape, word) && word < tuple_words(shape) - shape.bitmaps;
}

static size_t first_fit(struct lean_layout *layout, unsigned *used, unsigned bits) {
    size_t word = 0;
    while (used[word] + bits > WORD_BITS)
        word++;
    used[word] += bits;
    layout->word_count = max_u64(layout->word_count, word + 1);
    return word;
}

// Shares out the word's `spare` bits among its sums, and gives each field its place.
static void arrange_word(struct lean_layout *layout, size_t word, unsigned spare) {
    struct tuple_shape shape = layout->shape;
    struct lean_word *whole = &layout->words[word];
    unsigned sums = 0, shift = 0;
    for (size_t i = shape.keys; is_sum(shape, i); i++)
        sums += layout->fields[i].bits && layout->fields[i].word == word;
    for (size_t i = shape.keys; i < tuple_words(shape); i++) {
        struct lean_field *field = &layout->fields[i];
        if (!field->bits || field->word != word)
            continue;
        field->shift = shift;
        field->bits += is_sum(shape, i) ? spare / max_u64(sums, 1) : 0;
        shift += field->bits;
        if (is_sum(shape, i))
            whole->guards |= UINT64_C(1) << (shift - 1);
        else if (is_maximum(shape, i))
            whole->is_maximum = true;
        else
            whole->flags |= UINT64_MAX >> (WORD_BITS - field->bits) << field->shift;
    }
}

bool lean_layout_init(struct lean_layout *layout, struct tuple_shape shape,
                      const uint8_t *value_bits, bool keeps_zeros) {
    *layout = (struct lean_layout){.shape = shape, .word_count = 1};
    unsigned used[TUPLE_WORDS_LIMIT] = {0};
    for (size_t i = shape.keys; i < tuple_words(shape); i++) {
        unsigned bits = value_bits[i];
        if (is_sum(shape, i) && bits + LEAN_HEADROOM > WORD_BITS)
            return false;
        if (bits && is_sum(shape, i))
            bits += LEAN_HEADROOM;
        if (bits && is_maximum(shape, i))
            bits = WORD_BITS;
        layout->fields[i] = (struct lean_field){first_fit(layout, used, bits), .bits = bits};
    }
    if (keeps_zeros) {
        struct lean_word *marked = &layout->words[first_fit(layout, used, 1)];
        marked->mark = marked->flags = UINT64_C(1) << (WORD_BITS - 1);
    }
    for (size_t word = 0; word < layout->word_count; word++)
        arrange_word(layout, word, WORD_BITS - used[word]);
    for (layout->stride = layout->word_count;
         layout->stride < LINE_WORDS && LINE_WORDS % layout->stride;)
        layout->stride++;
    return shape.keys == 1;
}

VECTORIZED static void pack_two(const uint64_t *const *two, const uint64_t *shifts, uint64_t mark,
                                bool is_first, uint64_t *restrict packed, size_t count) {
    const uint64_t *one = two[0], *other = two[1];
    uint64_t shift = shifts[0], other_shift = shifts[1];
    if (is_first)
        for (size_t i = 0; i < count; i++)
            packed[i] = one[i] << shift | other[i] << other_shift | mark;
    else
        for (size_t i = 0; i < count; i++)
            packed[i] |= one[i] << shift | other[i] << other_shift;
}

const uint64_t *lean_pack(const struct lean_layout *layout, size_t word,
                          const uint64_t *const *columns, size_t count, uint64_t *room) {
    const uint64_t *parts[TUPLE_WORDS_LIMIT + 1];
    uint64_t shifts[TUPLE_WORDS_LIMIT + 1], mark = layout->words[word].mark;
    size_t part_count = 0;
    for (size_t i = layout->shape.keys; i < tuple_words(layout->shape); i++)
        if (layout->fields[i].bits && layout->fields[i].word == word) {
            parts[part_count] = columns[i];
            shifts[part_count++] = layout->fields[i].shift;
        }
    if (!part_count) {
        for (size_t i = 0; i < count; i++)
            room[i] = mark;
        return room;
    }
    if (part_count == 1 && !mark)
        return parts[0];
    // An odd part is paired with itself.
    parts[part_count] = parts[part_count - 1];
    shifts[part_count] = shifts[part_count - 1];
    for (size_t i = 0; i < part_count; i += 2)
        pack_two(parts + i, shifts + i, mark, !i, room, count);
    return room;
}

void lean_unpack(const struct lean_layout *layout, uint64_t key, const uint64_t *lean,
                 uint64_t *tuple) {
    tuple[0] = key;
    for (size_t i = 1; i < tuple_words(layout->shape); i++)
        tuple[i] = lean_field_of(layout->fields[i], lean);
}
