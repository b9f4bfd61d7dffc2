#include "diagnose/access/caches.h"

#include <inttypes.h>

static bool is_sound(const struct cache_row *cache) {
    return cache->size && cache->size != NO_NUMBER && cache->line_size &&
           cache->line_size <= cache->size && cache->sets && cache->sets <= cache->size &&
           cache->ways && cache->ways <= cache->size;
}

struct caches caches_of(const struct survey *survey) {
    struct caches caches = {.first = {0, 1, 32 << 10, 64, 8, 64},
                            .second = {0, 2, 1 << 20, 64, 16, 1024},
                            .last = {0, 3, 32 << 20, 64, 16, 32768}};
    uint64_t highest = 0;
    for (uint64_t id = 1; id <= catalog_last_id(survey->catalog, TABLE_CACHES); id++) {
        const struct cache_row *cache = catalog_cache(survey->catalog, id);
        if (!is_sound(cache))
            continue;
        if (cache->level == 1)
            caches.first = *cache;
        if (cache->level == 2) {
            caches.second = *cache;
            caches.are_known = true;
        }
        if (cache->level > max_u64(highest, 1)) {
            caches.last = *cache;
            highest = cache->level;
        }
    }
    return caches;
}

void add_cache_sizes(struct text *text, const struct caches *caches) {
    if (!caches->are_known)
        return;
    text_format(text, " (the L2 cache holds %s", show_bytes(caches->second.size).text);
    if (caches->last.level > caches->second.level)
        text_format(text, ", and the shared L%" PRIu64 " %s", caches->last.level,
                    show_bytes(caches->last.size).text);
    text_add(text, ")");
}

uint64_t sets_reached(const struct cache_row *cache, uint64_t stride, uint64_t page_size) {
    uint64_t even_step = min_u64(stride & -stride, page_size) / cache->line_size;
    return cache->sets / min_u64(max_u64(even_step, 1), cache->sets & -cache->sets);
}
