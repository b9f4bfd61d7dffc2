#include "collect/agent_link/block_table.h"

#include "base/map.h"

#include <string.h>

enum {
    BUCKET_SHIFT = 9, // neighbours share a bucket, so the table is as cache-friendly as the heap
    CHAIN_BITS = 24,
    SPARE_BUCKETS = 4096,
};

#define SIZE_LIMIT ((UINT64_C(1) << (64 - CHAIN_BITS)) - 1)

struct entry {
    uint64_t size : 64 - CHAIN_BITS, chain : CHAIN_BITS;
    uint64_t time;   // the latest that the entry can have been made
    uint16_t offset; // in its bucket
    int16_t copies;  // allocations less frees; never 0
};

struct bucket {
    uint32_t count, capacity;
    struct entry entries[];
};

struct block_table {
    struct map buckets; // start >> BUCKET_SHIFT -> struct bucket
    size_t empty_buckets;
    // Blocks longer than a bucket: (start >> level, level) -> start, where the level is the size's
    // logarithm, so that no two live ones have the same key.
    struct map wide;
    uint64_t wide_levels;
    ARRAY(struct live_block) mappings; // sorted, and apart
    number_list chains;                // each is its length, then its addresses
    number_list chain_offsets;         // by id - 1
    struct map chain_ids;
};

struct block_table *block_table_create(void) {
    return NEW(struct block_table);
}

void block_table_destroy(struct block_table *table) {
    if (!table)
        return;
    for (struct map_entry *slot = NULL; (slot = map_next(&table->buckets, slot));)
        free(slot->pointer);
    map_deinit(&table->buckets);
    map_deinit(&table->wide);
    map_deinit(&table->chain_ids);
    ARRAY_FREE(&table->mappings);
    ARRAY_FREE(&table->chains);
    ARRAY_FREE(&table->chain_offsets);
    free(table);
}

uint32_t block_table_intern(struct block_table *table, const uint64_t *chain, size_t length) {
    uint64_t callers = 0;
    for (size_t i = 1; i < length; i++)
        callers = hash_number(callers + chain[i]);
    const struct map_entry *known = map_find(&table->chain_ids, chain[0], callers);
    if (known)
        return (uint32_t)known->number;
    if (table->chain_offsets.count + 1 >= 1 << CHAIN_BITS)
        return 0;
    ARRAY_PUSH(&table->chain_offsets, table->chains.count);
    ARRAY_PUSH(&table->chains, length);
    for (size_t i = 0; i < length; i++)
        ARRAY_PUSH(&table->chains, chain[i]);
    map_insert(&table->chain_ids, chain[0], callers, NULL)->number = table->chain_offsets.count;
    return (uint32_t)table->chain_offsets.count;
}

size_t block_table_chain(const struct block_table *table, uint32_t id,
                         uint64_t chain[AGENT_CHAIN_LIMIT]) {
    if (!id)
        return 0;
    const uint64_t *stored = table->chains.items + table->chain_offsets.items[id - 1];
    memcpy(chain, stored + 1, stored[0] * sizeof *chain);
    return stored[0];
}

static struct bucket *find_bucket(const struct block_table *table, uint64_t address) {
    const struct map_entry *slot = map_find(&table->buckets, address >> BUCKET_SHIFT, 0);
    return slot ? slot->pointer : NULL;
}

static struct entry *find_entry(struct bucket *bucket, uint64_t start) {
    for (uint32_t i = bucket ? bucket->count : 0; i-- > 0;)
        if (bucket->entries[i].offset == start % (1 << BUCKET_SHIFT))
            return &bucket->entries[i];
    return NULL;
}

// `bucket` is what find_bucket gave.
static struct entry *add_entry(struct block_table *table, struct bucket *bucket, uint64_t start) {
    if (bucket && bucket->count == 0)
        table->empty_buckets--;
    if (!bucket || bucket->count == bucket->capacity) {
        uint32_t count = bucket ? bucket->count : 0, capacity = count ? 2 * count : 2;
        bucket = reallocate(bucket, 1, sizeof *bucket + capacity * sizeof(struct entry));
        *bucket = (struct bucket){count, capacity};
        map_insert(&table->buckets, start >> BUCKET_SHIFT, 0, NULL)->pointer = bucket;
    }
    struct entry *entry = &bucket->entries[bucket->count++];
    *entry = (struct entry){.offset = start % (1 << BUCKET_SHIFT)};
    return entry;
}

static void drop_empty_buckets(struct block_table *table) {
    AUTO_ARRAY number_list empty = {0};
    for (struct map_entry *slot = NULL; (slot = map_next(&table->buckets, slot));) {
        if (((struct bucket *)slot->pointer)->count)
            continue;
        free(slot->pointer);
        ARRAY_PUSH(&empty, slot->key);
    }
    ARRAY_EACH(key, &empty)
        map_remove(&table->buckets, *key, 0);
    table->empty_buckets = 0;
}

// An empty bucket is kept for a while, since its addresses are the likeliest to be used next.
static void remove_entry(struct block_table *table, struct bucket *bucket, struct entry *entry) {
    *entry = bucket->entries[--bucket->count];
    if (bucket->count == 0 && ++table->empty_buckets > SPARE_BUCKETS + table->buckets.capacity / 4)
        drop_empty_buckets(table);
}

static unsigned level_of(uint64_t size) {
    return 63 - __builtin_clzll(size);
}

static void index_wide(struct block_table *table, uint64_t start, uint64_t size) {
    if (size <= 1 << BUCKET_SHIFT)
        return;
    unsigned level = level_of(size);
    map_insert(&table->wide, start >> level, level, NULL)->number = start;
    table->wide_levels |= UINT64_C(1) << level;
}

static void unindex_wide(struct block_table *table, uint64_t start, uint64_t size) {
    if (size <= 1 << BUCKET_SHIFT)
        return;
    unsigned level = level_of(size);
    const struct map_entry *slot = map_find(&table->wide, start >> level, level);
    if (slot && slot->number == start)
        map_remove(&table->wide, start >> level, level);
}

void block_table_allocate(struct block_table *table, uint64_t start, uint64_t size, uint32_t chain,
                          struct span when) {
    struct bucket *bucket = find_bucket(table, start);
    struct entry *entry = find_entry(bucket, start);
    if (!entry) {
        entry = add_entry(table, bucket, start);
    } else if (entry->copies < 0 && entry->time < when.earliest) {
        entry->copies = 0; // those frees were of blocks that the log never saw
    } else if (entry->copies < 0) {
        if (++entry->copies == 0)
            remove_entry(table, bucket, entry);
        return;
    } else {
        unindex_wide(table, start, entry->size);
        if (entry->time > when.earliest && entry->chain != chain)
            chain = 0;
    }
    entry->copies += entry->copies < INT16_MAX;
    entry->size = min_u64(size, SIZE_LIMIT);
    entry->chain = chain;
    entry->time = when.latest;
    index_wide(table, start, entry->size);
}

void block_table_free(struct block_table *table, uint64_t start, struct span when) {
    struct bucket *bucket = find_bucket(table, start);
    struct entry *entry = find_entry(bucket, start);
    if (entry && entry->copies == 1) {
        unindex_wide(table, start, entry->size);
        remove_entry(table, bucket, entry);
        return;
    }
    if (!entry)
        entry = add_entry(table, bucket, start);
    entry->copies -= entry->copies > INT16_MIN;
    if (entry->copies < 0)
        entry->time = when.latest;
}

// The first mapping that ends after the address.
static size_t mapping_after(const struct block_table *table, uint64_t address) {
    return ARRAY_COUNT_LEADING(mapping, &table->mappings,
                               mapping->start + mapping->size <= address);
}

// Puts `mapping`, or with a chain of 0 nothing, in place of what its range held.
void block_table_map(struct block_table *table, struct live_block mapping) {
    mapping.size = min_u64(mapping.size, UINT64_MAX - mapping.start);
    if (!mapping.size)
        return;
    uint64_t end = mapping.start + mapping.size;
    size_t first = mapping_after(table, mapping.start), after = first;
    ARRAY_RESERVE(&table->mappings, table->mappings.count + 2);
    struct live_block *all = table->mappings.items, pieces[3];
    while (after < table->mappings.count && all[after].start < end)
        after++;
    size_t count = 0;
    if (first < after && all[first].start < mapping.start) {
        pieces[count] = all[first];
        pieces[count++].size = mapping.start - all[first].start;
    }
    if (mapping.chain)
        pieces[count++] = mapping;
    if (first < after && all[after - 1].start + all[after - 1].size > end) {
        pieces[count] = all[after - 1];
        pieces[count].size -= end - pieces[count].start;
        pieces[count++].start = end;
    }
    memmove(all + first + count, all + after, (table->mappings.count - after) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    table->mappings.count += count - (after - first);
}

void block_table_unmap(struct block_table *table, uint64_t start, uint64_t size) {
    block_table_map(table, (struct live_block){.start = start, .size = size});
}

static uint64_t start_of(const struct entry *entry, uint64_t bucket_key) {
    return bucket_key << BUCKET_SHIFT | entry->offset;
}

static void offer_bucket(const struct block_table *table, uint64_t key, uint64_t address,
                         struct live_block *best) {
    const struct bucket *bucket = find_bucket(table, key << BUCKET_SHIFT);
    for (uint32_t i = 0; bucket && i < bucket->count; i++) {
        const struct entry *entry = &bucket->entries[i];
        uint64_t start = start_of(entry, key);
        if (entry->copies > 0 && address - start < entry->size && entry->time >= best->born)
            *best = (struct live_block){start, entry->size, entry->time, entry->chain};
    }
}

bool block_table_find(const struct block_table *table, uint64_t address, struct live_block *found) {
    *found = (struct live_block){0};
    offer_bucket(table, address >> BUCKET_SHIFT, address, found);
    offer_bucket(table, (address >> BUCKET_SHIFT) - 1, address, found);
    for (uint64_t levels = table->wide_levels; levels; levels &= levels - 1) {
        unsigned level = __builtin_ctzll(levels);
        for (uint64_t back = 0; back <= 2; back++) {
            const struct map_entry *slot = map_find(&table->wide, (address >> level) - back, level);
            if (slot)
                offer_bucket(table, slot->number >> BUCKET_SHIFT, address, found);
        }
    }
    size_t index = mapping_after(table, address);
    if (!found->size && index < table->mappings.count &&
        table->mappings.items[index].start <= address)
        *found = table->mappings.items[index];
    return found->size != 0;
}

struct block_table *block_table_copy(const struct block_table *table, uint64_t time) {
    struct block_table *copy = block_table_create();
    for (uint32_t id = 1; id <= table->chain_offsets.count; id++) {
        const uint64_t *stored = table->chains.items + table->chain_offsets.items[id - 1];
        block_table_intern(copy, stored + 1, stored[0]);
    }
    for (struct map_entry *slot = NULL; (slot = map_next(&table->buckets, slot));) {
        const struct bucket *bucket = slot->pointer;
        for (const struct entry *entry = bucket->entries; entry < bucket->entries + bucket->count;
             entry++)
            if (entry->copies > 0 && entry->time <= time)
                block_table_allocate(copy, start_of(entry, slot->key), entry->size, entry->chain,
                                     (struct span){entry->time, entry->time});
    }
    ARRAY_EACH(mapping, &table->mappings)
        if (mapping->born <= time)
            ARRAY_PUSH(&copy->mappings, *mapping);
    return copy;
}
