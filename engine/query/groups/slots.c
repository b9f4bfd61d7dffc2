#include "query/groups/slots.h"

#include "base/map.h"

#include <string.h>

enum {
    NEAR_PROBES = 8,
    CACHED_TABLE_BITS = 15, // a worker's own table needs no prefetching up to here
    LOOKAHEAD = 64,         // tuples between a slot's prefetch and its use
    SPILL_LOOKAHEAD = 128,  // bytes
};

ALWAYS_INLINE size_t home_of(const struct slots *slots, uint64_t hash) {
    return hash << slots->spent_bits >> (64 - slots->bits);
}

ALWAYS_INLINE uint64_t *slot_at(struct tuple_shape shape, const struct slots *slots, size_t at) {
    return slots->segments[at >> SEGMENT_BITS] + at % SEGMENT_SLOTS * tuple_words(shape);
}

// Empty or equal, in one test: which of the two it is cannot be predicted.
ALWAYS_INLINE bool slot_accepts(struct tuple_shape shape, const uint64_t *slot,
                                struct tuples tuples, size_t row) {
    uint64_t difference = 0;
    for (size_t word = 0; word < shape.keys; word++)
        difference |= slot[word] ^ tuples_word(shape, tuples, row, word);
    return min_u64(difference, slot[0]) == 0;
}

ALWAYS_INLINE void insert(struct tuple_shape shape, struct slots *slots, struct tuples tuples,
                          size_t row) {
    uint64_t hash = tuples_hash(shape, tuples, row);
    size_t at = home_of(slots, hash);
    uint64_t *slot = slot_at(shape, slots, at);
    for (uint64_t probe = 1; __builtin_expect(!slot_accepts(shape, slot, tuples, row), 0);
         probe++) {
        // Some strides of keys crowd into a corner of the table. A leap gets out of it.
        at = probe % NEAR_PROBES ? at + 1 : hash_number(hash_number(hash) + probe);
        at &= ((size_t)1 << slots->bits) - 1;
        slot = slot_at(shape, slots, at);
    }
    slots->count += !slot[0];
    tuple_merge(shape, slot, tuples, row);
}

// A private copy, which the compiler knows that no store to a slot can change.
#define COPY_OF_COLUMNS(name, shape, columns)                                                      \
    const uint64_t *name##_columns[TUPLE_WORDS_LIMIT];                                             \
    _Pragma("GCC unroll 6") for (size_t word = 0; word < tuple_words(shape); word++)               \
        name##_columns[word] = (columns)[word];                                                    \
    struct tuples name = {name##_columns, NULL}

ALWAYS_INLINE void prefetch_slot(struct tuple_shape shape, const uint64_t *slot) {
    __builtin_prefetch(slot, 1);
    if (8 % tuple_words(shape)) // it may straddle two lines
        __builtin_prefetch(slot + tuple_words(shape) - 1, 1);
}

ALWAYS_INLINE void prefetch_home(struct tuple_shape shape, const struct slots *slots,
                                 struct tuples tuples, size_t row) {
    prefetch_slot(shape, slot_at(shape, slots, home_of(slots, tuples_hash(shape, tuples, row))));
}

ALWAYS_INLINE void add_tuples(struct tuple_shape shape, struct slots *slots, struct tuples tuples,
                              size_t count, bool is_far) {
    struct slots table = *slots;
    size_t row = 0;
    if (is_far) {
        for (; row < min_u64(count, LOOKAHEAD); row++)
            prefetch_home(shape, &table, tuples, row);
        for (row = 0; row + LOOKAHEAD < count; row++) {
            prefetch_home(shape, &table, tuples, row + LOOKAHEAD);
            insert(shape, &table, tuples, row);
        }
    }
    for (; row < count; row++)
        insert(shape, &table, tuples, row);
    slots->count = table.count;
}

ALWAYS_INLINE void add_columns(struct tuple_shape shape, struct slots *slots,
                               const uint64_t *const *columns, size_t count) {
    COPY_OF_COLUMNS(tuples, shape, columns);
    add_tuples(shape, slots, tuples, count, slots->bits > CACHED_TABLE_BITS);
}

ALWAYS_INLINE struct spill *scatter(struct tuple_shape shape, struct spill *spills,
                                    const uint64_t *const *columns, size_t *first, size_t count) {
    COPY_OF_COLUMNS(tuples, shape, columns);
    for (size_t row = *first; row < count; row++) {
        struct spill *spill = &spills[tuples_hash(shape, tuples, row) >> (64 - PARTITION_BITS)];
        uint64_t *next = spill->next;
        if (next == spill->end) {
            *first = row;
            return spill;
        }
#pragma GCC unroll 6
        for (size_t word = 0; word < tuple_words(shape); word++)
            next[word] = tuples_word(shape, tuples, row, word);
        spill->next = next + tuple_words(shape);
        __builtin_prefetch((const char *)next + SPILL_LOOKAHEAD, 1);
    }
    return NULL;
}

#define DEFINE_LOOPS(name, shape)                                                                  \
    static void add_columns_##name(__attribute__((unused)) struct tuple_shape given,               \
                                   struct slots *slots, const uint64_t *const *columns,            \
                                   size_t count) {                                                 \
        add_columns(shape, slots, columns, count);                                                 \
    }                                                                                              \
    static void add_rows_##name(__attribute__((unused)) struct tuple_shape given,                  \
                                struct slots *slots, const uint64_t *rows, size_t count) {         \
        add_tuples(shape, slots, (struct tuples){.rows = rows}, count, true);                      \
    }                                                                                              \
    static struct spill *scatter_##name(__attribute__((unused)) struct tuple_shape given,          \
                                        struct spill *spills, const uint64_t *const *columns,      \
                                        size_t *first, size_t count) {                             \
        return scatter(shape, spills, columns, first, count);                                      \
    }                                                                                              \
    static const struct tuple_loops loops_##name = {add_columns_##name, add_rows_##name,           \
                                                    scatter_##name};

#define DEFINE_COMMON_LOOPS(keys, sums, maxima, bitmaps)                                           \
    DEFINE_LOOPS(keys##sums##maxima##bitmaps, ((struct tuple_shape){keys, sums, maxima, bitmaps}))

COMMON_TUPLE_SHAPES(DEFINE_COMMON_LOOPS)
DEFINE_LOOPS(any, given)

#define COMMON_LOOPS_ROW(keys, sums, maxima, bitmaps)                                              \
    {{keys, sums, maxima, bitmaps}, &loops_##keys##sums##maxima##bitmaps},

const struct tuple_loops *tuple_loops_for(struct tuple_shape shape) {
    static const struct {
        struct tuple_shape shape;
        const struct tuple_loops *loops;
    } common[] = {COMMON_TUPLE_SHAPES(COMMON_LOOPS_ROW)};
    for (size_t i = 0; i < COUNT_OF(common); i++)
        if (!memcmp(&common[i].shape, &shape, sizeof shape))
            return common[i].loops;
    return &loops_any;
}

static size_t segment_bytes(const struct segment_store *store) {
    return SEGMENT_SLOTS * tuple_words(store->shape) * sizeof(uint64_t);
}

struct error *segment_take(struct segment_store *store, uint64_t **out) {
    void *segment;
    if (store->spare.count)
        segment = memset(store->spare.items[--store->spare.count], 0, segment_bytes(store));
    else
        TRY(arena_take(store->arena, segment_bytes(store), &segment));
    *out = segment;
    return NULL;
}

void slots_clear(struct slots *slots, struct segment_store *store) {
    for (size_t i = 0; i < slots->segment_count; i++)
        ARRAY_PUSH(&store->spare, slots->segments[i]);
    free((void *)slots->segments);
    *slots = (struct slots){.spent_bits = slots->spent_bits};
}

size_t segment_compact(struct tuple_shape shape, uint64_t *segment) {
    size_t words = tuple_words(shape), count = 0;
    for (const uint64_t *slot = segment; slot < segment + SEGMENT_SLOTS * words; slot += words) {
        bool used = slot[0];
        for (size_t word = 0; word < words; word++)
            segment[count * words + word] = slot[word];
        count += used;
    }
    return count;
}

struct error *slots_reserve(struct slots *slots, struct segment_store *store, size_t more) {
    struct slots grown = {.bits = max_u64(slots->bits, SEGMENT_BITS),
                          .spent_bits = slots->spent_bits};
    while (slots->count + more > slots_capacity(grown.bits))
        grown.bits++;
    if (grown.bits == slots->bits)
        return NULL;
    size_t wanted = (size_t)1 << (grown.bits - SEGMENT_BITS);
    grown.segments = (uint64_t **)allocate(wanted, sizeof *grown.segments);
    for (; grown.segment_count < wanted; grown.segment_count++) {
        struct error *error = segment_take(store, &grown.segments[grown.segment_count]);
        if (error) {
            slots_clear(&grown, store);
            return error;
        }
    }
    const struct tuple_loops *loops = tuple_loops_for(store->shape);
    for (size_t i = 0; i < slots->segment_count; i++)
        loops->add_rows(store->shape, &grown, slots->segments[i],
                        segment_compact(store->shape, slots->segments[i]));
    slots_clear(slots, store);
    *slots = grown;
    return NULL;
}
