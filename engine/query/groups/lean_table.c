#include "query/groups/lean_table.h"

#include "base/row_lists.h"
#include "expr/vector.h"

_Static_assert(BATCH_ROWS <= 1 << (LEAN_HEADROOM - 1), "a batch must fit below a sum's guard");

enum {
    CACHED_BYTES = 1 << 20, // of slots; more are prefetched
    LOOKAHEAD = 48,         // tuples between a slot's prefetch and its use
};

struct error *lean_table_open(struct lean_table *table, const struct lean_layout *layout,
                              struct lean_paging paging, struct arena *arena) {
    void *slots;
    size_t page_bytes = layout->stride * sizeof(uint64_t) << paging.page_bits;
    TRY(arena_take(arena, (paging.page_limit + 1) * page_bytes, &slots));
    *table = (struct lean_table){layout, paging, .slots = slots};
    for (uint64_t page = 0; paging.is_whole && page < paging.page_limit; page++)
        key_index_add(&table->pages, page);
    return NULL;
}

void lean_table_close(struct lean_table *table) {
    key_index_deinit(&table->pages);
    free(table->left_over);
    *table = (struct lean_table){0};
}

struct error *overflow_tuple(struct overflow overflow, struct tuple_shape shape,
                             const uint64_t *tuple) {
    const uint64_t *columns[TUPLE_WORDS_LIMIT];
    for (size_t word = 0; word < tuple_words(shape); word++)
        columns[word] = &tuple[word];
    return overflow.add(overflow.context, columns, 1);
}

struct error *overflow_word(struct overflow overflow, const struct lean_layout *layout,
                            uint64_t key, size_t word, uint64_t contents) {
    uint64_t lean[TUPLE_WORDS_LIMIT], tuple[TUPLE_WORDS_LIMIT];
    for (size_t i = 0; i < layout->word_count; i++)
        lean[i] = i == word ? contents : 0;
    lean_unpack(layout, key, lean, tuple);
    return overflow_tuple(overflow, layout->shape, tuple);
}

// Gives pages to the keys whose `numbers` are 0 while there are any, and lists the rows left.
static size_t add_pages(struct lean_table *table, const uint64_t *keys, size_t count,
                        uint64_t *numbers, uint16_t *pageless) {
    size_t lacking = 0, left = 0;
    for (size_t row = 0; row < count; row++) {
        pageless[lacking] = row;
        lacking += !numbers[row];
    }
    if (table->pages.count == table->paging.page_limit)
        return lacking;
    for (size_t i = 0; i < lacking; i++) {
        size_t row = pageless[i];
        uint64_t page = keys[row] >> table->paging.page_bits;
        numbers[row] = table->pages.count < table->paging.page_limit
                           ? key_index_add(&table->pages, page)
                           : key_index_find(&table->pages, page);
        pageless[left] = row;
        left += !numbers[row];
    }
    return left;
}

static struct error *pass_on_rows(struct lean_table *table, const uint64_t *const *columns,
                                  const uint16_t *rows, size_t count, struct overflow overflow) {
    size_t words = tuple_words(table->layout->shape);
    const uint64_t *picked[TUPLE_WORDS_LIMIT];
    if (!table->left_over)
        table->left_over = allocate_for_vectors(words * BATCH_ROWS * sizeof(uint64_t));
    for (size_t word = 0; word < words; word++) {
        picked[word] = table->left_over + word * BATCH_ROWS;
        rows_pick(rows, count, columns[word], 0, table->left_over + word * BATCH_ROWS);
    }
    return overflow.add(overflow.context, picked, count);
}

// Turns the numbers of pages into the places of slots.
VECTORIZED static void find_slots(const uint64_t *keys, uint64_t page_bits,
                                  uint64_t *restrict places, size_t count) {
    uint64_t within = (UINT64_C(1) << page_bits) - 1;
    for (size_t i = 0; i < count; i++)
        places[i] = places[i] << page_bits | (keys[i] & within);
}

VECTORIZED static void spread_out(const uint64_t *slots, uint32_t stride, uint64_t *places,
                                  size_t count) {
    for (size_t i = 0; i < count; i++)
        places[i] = (uint64_t)(uint32_t)slots[i] * stride;
}

struct joining {     // of one lean word of each tuple of a batch
    uint64_t *slots; // that word of the first
    const uint64_t *places, *values;
    size_t count;
    bool is_far;
};

// Returns the union of what it stored.
ALWAYS_INLINE uint64_t join_rows(struct joining joining, struct lean_word word) {
    uint64_t any = 0;
    size_t row = 0,
           far = joining.is_far && joining.count > LOOKAHEAD ? joining.count - LOOKAHEAD : 0;
    for (size_t ahead = 0; far && ahead < LOOKAHEAD; ahead++)
        __builtin_prefetch(&joining.slots[joining.places[ahead]], 1, 2);
#pragma GCC unroll 4
    for (; row < far; row++) {
        __builtin_prefetch(&joining.slots[joining.places[row + LOOKAHEAD]], 1, 2);
        uint64_t *slot = &joining.slots[joining.places[row]];
        any |= *slot = lean_join(word, *slot, joining.values[row]);
    }
#pragma GCC unroll 8
    for (; row < joining.count; row++) {
        uint64_t *slot = &joining.slots[joining.places[row]];
        any |= *slot = lean_join(word, *slot, joining.values[row]);
    }
    return any;
}

// Each kind of word gets a loop without what it does not need. Returns whether a sum is now full.
static bool join_batch(struct joining joining, struct lean_word word) {
    if (word.is_maximum)
        join_rows(joining, (struct lean_word){.is_maximum = true});
    else if (!word.guards)
        join_rows(joining, (struct lean_word){.flags = UINT64_MAX});
    else if (!word.flags)
        return word.guards & join_rows(joining, (struct lean_word){0});
    else
        return word.guards & join_rows(joining, (struct lean_word){.flags = word.flags});
    return false;
}

static struct error *pass_on_full_sums(const struct lean_table *table, struct joining joining,
                                       size_t word, const uint64_t *keys,
                                       struct overflow overflow) {
    for (size_t row = 0; row < joining.count; row++) {
        uint64_t *slot = &joining.slots[joining.places[row]];
        if (!(*slot & table->layout->words[word].guards))
            continue;
        if (slot >= lean_table_page(table, 1))
            TRY(overflow_word(overflow, table->layout, keys[row], word, *slot));
        *slot = 0;
    }
    return NULL;
}

struct error *lean_table_add(struct lean_table *table, const uint64_t *const *columns, size_t count,
                             struct overflow overflow, size_t *pageless) {
    const struct lean_layout *layout = table->layout;
    const uint64_t *keys = columns[0];
    unsigned page_bits = table->paging.page_bits;
    _Alignas(VECTOR_BYTES) uint64_t places[BATCH_ROWS], packed[BATCH_ROWS];
    uint16_t rows[BATCH_ROWS];
    bool is_whole = table->paging.is_whole;
    *pageless = 0;
    if (!is_whole && !key_index_find_all(&table->pages, keys, page_bits, count, places))
        *pageless = add_pages(table, keys, count, places, rows);
    if (!is_whole && page_bits)
        find_slots(keys, page_bits, places, count);
    if (layout->stride > 1)
        spread_out(is_whole ? keys : places, layout->stride, places, count);
    size_t bytes = (table->pages.count << page_bits) * layout->stride * sizeof(uint64_t);
    for (size_t word = 0; word < layout->word_count; word++) {
        struct joining joining = {
            .slots = lean_table_page(table, is_whole) + word,
            .places = is_whole && layout->stride == 1 ? keys : places,
            .values = lean_pack(layout, word, columns, count, packed),
            .count = count,
            .is_far = !word && bytes > CACHED_BYTES,
        };
        if (join_batch(joining, layout->words[word]))
            TRY(pass_on_full_sums(table, joining, word, keys, overflow));
    }
    return *pageless ? pass_on_rows(table, columns, rows, *pageless, overflow) : NULL;
}

struct error *lean_table_drain(struct lean_table *table, struct overflow overflow) {
    const struct lean_layout *layout = table->layout;
    unsigned page_bits = table->paging.page_bits;
    for (size_t number = 1; number <= table->pages.count; number++) {
        const uint64_t *slot = lean_table_page(table, number);
        for (uint64_t at = 0; at < UINT64_C(1) << page_bits; at++, slot += layout->stride) {
            uint64_t tuple[TUPLE_WORDS_LIMIT];
            lean_unpack(layout, table->pages.keys[number] << page_bits | at, slot, tuple);
            if (lean_is_used(layout, slot))
                TRY(overflow_tuple(overflow, layout->shape, tuple));
        }
    }
    lean_table_close(table);
    return NULL;
}
