#include "store/geometry.h"

#include "store/facts.h"

uint64_t catalog_line_size(const struct catalog *catalog) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_CACHES); id++) {
        const struct cache_row *cache = catalog_cache(catalog, id);
        if (cache->level == 1 &&
            (cache->line_size == 32 || cache->line_size == 64 || cache->line_size == 128))
            return cache->line_size;
    }
    return 64;
}

uint64_t catalog_page_size(const struct catalog *catalog) {
    uint64_t size = fact_number(catalog, 0, FACT_PAGE_SIZE, 0);
    return size == 16 << 10 || size == 64 << 10 ? size : 4 << 10;
}
