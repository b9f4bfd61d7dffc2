// A hash table from a pair of numbers to a number or a pointer. A zeroed one is empty.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct map_entry {
    uint64_t key, subkey;
    union {
        uint64_t number;
        void *pointer;
    };
    bool used;
};

struct map {
    struct map_entry *entries;
    size_t count, capacity;
};

// An entry stays where it is until the next insertion or removal.
struct map_entry *map_find(const struct map *map, uint64_t key, uint64_t subkey);
// Finds the entry or adds it with a zero value. `added` may be NULL.
struct map_entry *map_insert(struct map *map, uint64_t key, uint64_t subkey, bool *added);
void map_remove(struct map *map, uint64_t key, uint64_t subkey);
// Walks the entries in no order: pass NULL first, then the last result.
struct map_entry *map_next(const struct map *map, struct map_entry *previous);
void map_deinit(struct map *map);  // leaves it empty and usable
void map_free_pointers(void *map); // the same, for a map that owns what it points to

uint64_t hash_bytes(const void *bytes, size_t size);

static inline uint64_t hash_number(uint64_t number) {
    __uint128_t product = (__uint128_t)(number ^ 0x2d358dccaa6c78a5) * 0x9e3779b97f4a7c15;
    return (uint64_t)(product >> 64) ^ (uint64_t)product;
}
