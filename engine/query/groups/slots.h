// A hash table of tuples, and the inner loops that put tuples into tables.
//
// Slots lie in segments of one size, so what one table leaves as it grows serves the next.
#pragma once

#include "base/array.h"
#include "query/groups/arena.h"
#include "query/groups/tuple.h"

enum {
    SEGMENT_BITS = 10,
    SEGMENT_SLOTS = 1 << SEGMENT_BITS,
    PARTITION_BITS = 6,
    PARTITIONS = 1 << PARTITION_BITS,
};

struct slots { // a zeroed one is empty
    uint64_t **segments;
    unsigned bits;       // there are 2^bits slots
    unsigned spent_bits; // leading bits of the hash that chose this table
    size_t segment_count;
    size_t count;
};

static inline size_t slots_capacity(unsigned bits) { // in keys
    return ((size_t)5 << bits) / 8;
}

struct segment_store { // one thread's
    struct arena *arena;
    struct tuple_shape shape;
    ARRAY(uint64_t *) spare;
};

MUST_CHECK struct error *segment_take(struct segment_store *store, uint64_t **out); // zeroed
// Moves the used slots to the front, which ruins their table, and returns how many they are.
size_t segment_compact(struct tuple_shape shape, uint64_t *segment);

// Makes room for `more` new keys.
MUST_CHECK struct error *slots_reserve(struct slots *slots, struct segment_store *store,
                                       size_t more);
void slots_clear(struct slots *slots, struct segment_store *store); // and gives back its segments

struct spill { // a segment that fills with one partition's tuples
    uint64_t *next, *end;
};

struct tuple_loops {
    // Into a table that has room.
    void (*add_columns)(struct tuple_shape shape, struct slots *slots,
                        const uint64_t *const *columns, size_t count);
    void (*add_rows)(struct tuple_shape shape, struct slots *slots, const uint64_t *rows,
                     size_t count);
    // Appends the rows from *first on to their partitions' spills. Stops when one is full, and
    // returns it; returns NULL at the end.
    struct spill *(*scatter)(struct tuple_shape shape, struct spill *spills,
                             const uint64_t *const *columns, size_t *first, size_t count);
};

const struct tuple_loops *tuple_loops_for(struct tuple_shape shape);
