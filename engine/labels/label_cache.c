#include "labels/label_cache.h"

#include <string.h>

static size_t place_of(struct label_cache *cache, char *label) {
    uint64_t hash = hash_bytes(label, strlen(label));
    for (uint64_t collisions = 0;; collisions++) {
        bool added;
        struct map_entry *entry = map_insert(&cache->by_text, hash, collisions, &added);
        if (added) {
            ARRAY_PUSH(&cache->labels, label);
            return entry->number = cache->labels.count - 1;
        }
        if (strcmp(cache->labels.items[entry->number], label) == 0) {
            free(label);
            return entry->number;
        }
    }
}

size_t label_cache_find(struct label_cache *cache, uint64_t key, uint64_t space) {
    bool added;
    struct map_entry *entry = map_insert(&cache->by_key, key, space, &added);
    if (added) {
        char *label =
            label_of(cache->labeler, key, space == NO_SPACE ? ANY_SPACE : ONE_SPACE(space));
        entry->number = label ? place_of(cache, label) : NO_LABEL;
    }
    return entry->number;
}

void label_cache_clear(struct label_cache *cache) {
    string_list_deinit(&cache->labels);
    map_deinit(&cache->by_key);
    map_deinit(&cache->by_text);
}
