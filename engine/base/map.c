#include "base/map.h"

#include "base/memory.h"

#include <stdlib.h>
#include <xxhash.h>

// The same hash with the processor's widest vectors, in the builds of xxHash that have it.
__attribute__((weak)) XXH64_hash_t XXH3_64bits_dispatch(const void *bytes, size_t size);

uint64_t hash_bytes(const void *bytes, size_t size) {
    if (size > 1024 && XXH3_64bits_dispatch)
        return XXH3_64bits_dispatch(bytes, size);
    return XXH3_64bits(bytes, size);
}

static size_t home_slot(const struct map *map, uint64_t key, uint64_t subkey) {
    return hash_number(hash_number(key) + subkey) & (map->capacity - 1);
}

static struct map_entry *probe(const struct map *map, uint64_t key, uint64_t subkey) {
    for (size_t slot = home_slot(map, key, subkey);; slot = (slot + 1) & (map->capacity - 1)) {
        struct map_entry *entry = &map->entries[slot];
        if (!entry->used || (entry->key == key && entry->subkey == subkey))
            return entry;
    }
}

static void grow(struct map *map) {
    struct map bigger = {.count = map->count, .capacity = map->capacity ? 2 * map->capacity : 8};
    bigger.entries = allocate(bigger.capacity, sizeof *bigger.entries);
    for (struct map_entry *entry = NULL; (entry = map_next(map, entry));)
        *probe(&bigger, entry->key, entry->subkey) = *entry;
    free(map->entries);
    *map = bigger;
}

struct map_entry *map_find(const struct map *map, uint64_t key, uint64_t subkey) {
    if (!map->count)
        return NULL;
    struct map_entry *entry = probe(map, key, subkey);
    return entry->used ? entry : NULL;
}

struct map_entry *map_insert(struct map *map, uint64_t key, uint64_t subkey, bool *added) {
    if (4 * (map->count + 1) > 3 * map->capacity)
        grow(map);
    struct map_entry *entry = probe(map, key, subkey);
    if (added)
        *added = !entry->used;
    if (!entry->used) {
        *entry = (struct map_entry){.key = key, .subkey = subkey, .used = true};
        map->count++;
    }
    return entry;
}

void map_remove(struct map *map, uint64_t key, uint64_t subkey) {
    struct map_entry *found = map_find(map, key, subkey);
    if (!found)
        return;
    size_t mask = map->capacity - 1, hole = (size_t)(found - map->entries);
    // Later entries of the run move back, so that no probe stops early at the hole.
    for (size_t slot = (hole + 1) & mask; map->entries[slot].used; slot = (slot + 1) & mask) {
        size_t home = home_slot(map, map->entries[slot].key, map->entries[slot].subkey);
        if (((slot - home) & mask) >= ((slot - hole) & mask)) {
            map->entries[hole] = map->entries[slot];
            hole = slot;
        }
    }
    map->entries[hole].used = false;
    map->count--;
}

struct map_entry *map_next(const struct map *map, struct map_entry *previous) {
    for (size_t slot = previous ? (size_t)(previous - map->entries) + 1 : 0; slot < map->capacity;
         slot++)
        if (map->entries[slot].used)
            return &map->entries[slot];
    return NULL;
}

void map_deinit(struct map *map) {
    free(map->entries);
    *map = (struct map){0};
}

void map_free_pointers(void *map) {
    for (struct map_entry *entry = NULL; (entry = map_next(map, entry));)
        free(entry->pointer);
    map_deinit(map);
}
