#include "collect/agent_link/block_table.h"

#include "base/map.h"

#include <string.h>

enum {
    BUCKET_SHIFT = 9, // neighbours share a bucket, so the table is as cache-friendly as the heap
    CHAIN_BITS = 24,
    REGION_SHIFT = 17,
    REGION_BUCKETS = 1 << (REGION_SHIFT - BUCKET_SHIFT),
    SPARE_REGIONS = 64,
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

// A stretch of addresses, which the tables of a family share until one of them changes it.
struct region {
    size_t users, entry_count;
    struct bucket *buckets[REGION_BUCKETS];
    // Blocks longer than a bucket: (start >> level, level) -> start, where the level is the size's
    // logarithm, so that no two live ones have the same key. Each is in the region of its key.
    struct map wide;
};

struct chains { // of a whole family
    size_t users;
    number_list words;   // each chain is its length, then its addresses
    number_list offsets; // by id - 1
    struct map ids;
};

struct block_table {
    struct map regions; // address >> REGION_SHIFT -> struct region
    size_t emptied;     // regions, since the last sweep
    uint64_t wide_levels;
    ARRAY(struct live_block) mappings; // sorted, and apart
    struct chains *chains;
};

struct block_table *block_table_create(void) {
    struct block_table *table = NEW(struct block_table);
    table->chains = NEW(struct chains);
    table->chains->users = 1;
    return table;
}

struct block_table *block_table_share(struct block_table *table) {
    struct block_table *child = NEW(struct block_table);
    child->wide_levels = table->wide_levels;
    child->chains = table->chains;
    child->chains->users++;
    for (struct map_entry *slot = NULL; (slot = map_next(&table->regions, slot));) {
        ((struct region *)slot->pointer)->users++;
        map_insert(&child->regions, slot->key, 0, NULL)->pointer = slot->pointer;
    }
    ARRAY_EACH(mapping, &table->mappings)
        ARRAY_PUSH(&child->mappings, *mapping);
    return child;
}

static void release_region(struct region *region) {
    if (--region->users)
        return;
    for (size_t i = 0; i < REGION_BUCKETS; i++)
        free(region->buckets[i]);
    map_deinit(&region->wide);
    free(region);
}

void block_table_destroy(struct block_table *table) {
    if (!table)
        return;
    for (struct map_entry *slot = NULL; (slot = map_next(&table->regions, slot));)
        release_region(slot->pointer);
    map_deinit(&table->regions);
    ARRAY_FREE(&table->mappings);
    if (--table->chains->users == 0) {
        map_deinit(&table->chains->ids);
        ARRAY_FREE(&table->chains->words);
        ARRAY_FREE(&table->chains->offsets);
        free(table->chains);
    }
    free(table);
}

uint32_t block_table_intern(struct block_table *table, const uint64_t *chain, size_t length) {
    struct chains *chains = table->chains;
    uint64_t callers = 0;
    for (size_t i = 1; i < length; i++)
        callers = hash_number(callers + chain[i]);
    const struct map_entry *known = map_find(&chains->ids, chain[0], callers);
    if (known)
        return (uint32_t)known->number;
    if (chains->offsets.count + 1 >= 1 << CHAIN_BITS)
        return 0;
    ARRAY_PUSH(&chains->offsets, chains->words.count);
    ARRAY_PUSH(&chains->words, length);
    for (size_t i = 0; i < length; i++)
        ARRAY_PUSH(&chains->words, chain[i]);
    map_insert(&chains->ids, chain[0], callers, NULL)->number = chains->offsets.count;
    return (uint32_t)chains->offsets.count;
}

size_t block_table_chain(const struct block_table *table, uint32_t id,
                         uint64_t chain[AGENT_CHAIN_LIMIT]) {
    if (!id)
        return 0;
    const struct chains *chains = table->chains;
    const uint64_t *stored = chains->words.items + chains->offsets.items[id - 1];
    memcpy(chain, stored + 1, stored[0] * sizeof *chain);
    return stored[0];
}

static const struct region *find_region(const struct block_table *table, uint64_t address) {
    const struct map_entry *slot = map_find(&table->regions, address >> REGION_SHIFT, 0);
    return slot ? slot->pointer : NULL;
}

static size_t bucket_bytes(uint32_t capacity) {
    return sizeof(struct bucket) + capacity * sizeof(struct entry);
}

static void copy_region(struct region *copy, const struct region *region) {
    copy->entry_count = region->entry_count;
    for (size_t i = 0; i < REGION_BUCKETS; i++) {
        const struct bucket *bucket = region->buckets[i];
        if (!bucket || !bucket->count)
            continue;
        size_t size = bucket_bytes(bucket->count);
        copy->buckets[i] = memcpy(reallocate(NULL, 1, size), bucket, size);
        copy->buckets[i]->capacity = bucket->count;
    }
    for (struct map_entry *slot = NULL; (slot = map_next(&region->wide, slot));)
        map_insert(&copy->wide, slot->key, slot->subkey, NULL)->number = slot->number;
}

// The region of an address, for this table alone.
static struct region *own_region(struct block_table *table, uint64_t address) {
    struct map_entry *slot = map_insert(&table->regions, address >> REGION_SHIFT, 0, NULL);
    struct region *region = slot->pointer;
    if (region && region->users == 1)
        return region;
    struct region *own = slot->pointer = NEW(struct region);
    own->users = 1;
    if (region) {
        copy_region(own, region);
        release_region(region);
    }
    return own;
}

static size_t bucket_index(uint64_t address) {
    return (address >> BUCKET_SHIFT) % REGION_BUCKETS;
}

static struct entry *find_entry(struct region *region, uint64_t start) {
    struct bucket *bucket = region->buckets[bucket_index(start)];
    for (uint32_t i = bucket ? bucket->count : 0; i-- > 0;)
        if (bucket->entries[i].offset == start % (1 << BUCKET_SHIFT))
            return &bucket->entries[i];
    return NULL;
}

static struct entry *add_entry(struct region *region, uint64_t start) {
    struct bucket *bucket = region->buckets[bucket_index(start)];
    if (!bucket || bucket->count == bucket->capacity) {
        uint32_t count = bucket ? bucket->count : 0, capacity = count ? 2 * count : 2;
        bucket = reallocate(bucket, 1, bucket_bytes(capacity));
        *bucket = (struct bucket){count, capacity};
        region->buckets[bucket_index(start)] = bucket;
    }
    region->entry_count++;
    struct entry *entry = &bucket->entries[bucket->count++];
    *entry = (struct entry){.offset = start % (1 << BUCKET_SHIFT)};
    return entry;
}

static void drop_empty_regions(struct block_table *table) {
    AUTO_ARRAY number_list empty = {0};
    for (struct map_entry *slot = NULL; (slot = map_next(&table->regions, slot));) {
        struct region *region = slot->pointer;
        if (region->entry_count || region->wide.count)
            continue;
        release_region(region);
        ARRAY_PUSH(&empty, slot->key);
    }
    ARRAY_EACH(key, &empty)
        map_remove(&table->regions, *key, 0);
    table->emptied = 0;
}

// An empty region is kept for a while, since its addresses are the likeliest to be used next.
static void remove_entry(struct block_table *table, struct region *region, uint64_t start,
                         struct entry *entry) {
    struct bucket *bucket = region->buckets[bucket_index(start)];
    *entry = bucket->entries[--bucket->count];
    if (--region->entry_count == 0 &&
        ++table->emptied > SPARE_REGIONS + table->regions.capacity / 4)
        drop_empty_regions(table);
}

static unsigned level_of(uint64_t size) {
    return 63 - __builtin_clzll(size);
}

static void index_wide(struct block_table *table, uint64_t start, uint64_t size) {
    if (size <= 1 << BUCKET_SHIFT)
        return;
    unsigned level = level_of(size);
    map_insert(&own_region(table, start >> level << level)->wide, start >> level, level, NULL)
        ->number = start;
    table->wide_levels |= UINT64_C(1) << level;
}

static void unindex_wide(struct block_table *table, uint64_t start, uint64_t size) {
    if (size <= 1 << BUCKET_SHIFT)
        return;
    unsigned level = level_of(size);
    struct map *wide = &own_region(table, start >> level << level)->wide;
    const struct map_entry *slot = map_find(wide, start >> level, level);
    if (slot && slot->number == start)
        map_remove(wide, start >> level, level);
}

void block_table_allocate(struct block_table *table, uint64_t start, uint64_t size, uint32_t chain,
                          struct span when) {
    struct region *region = own_region(table, start);
    struct entry *entry = find_entry(region, start);
    if (!entry) {
        entry = add_entry(region, start);
    } else if (entry->copies < 0 && entry->time < when.earliest) {
        entry->copies = 0; // those frees were of blocks that the log never saw
    } else if (entry->copies < 0) {
        if (++entry->copies == 0)
            remove_entry(table, region, start, entry);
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
    struct region *region = own_region(table, start);
    struct entry *entry = find_entry(region, start);
    if (entry && entry->copies == 1) {
        unindex_wide(table, start, entry->size);
        remove_entry(table, region, start, entry);
        return;
    }
    if (!entry)
        entry = add_entry(region, start);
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
    const struct region *region = find_region(table, key << BUCKET_SHIFT);
    const struct bucket *bucket = region ? region->buckets[key % REGION_BUCKETS] : NULL;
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
            uint64_t key = (address >> level) - back;
            const struct region *region = find_region(table, key << level);
            const struct map_entry *slot = region ? map_find(&region->wide, key, level) : NULL;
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
