// Any bytes as a Go program's function table, and as its trees of inlined calls.
#include "runtimes/go/function_table.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct go_table table;
    if (!go_table_init(&table, cursor_over(data, size)))
        return 0;
    table.inline_trees = cursor_over(data, size);
    struct go_function function, found;
    for (uint64_t i = 0; i < 64; i++) {
        if (!go_function_numbered(&table, i, &function))
            continue;
        uint64_t address = function.start + (function.end - function.start) / 2;
        if (!go_function_at(&table, address, &found))
            continue;
        struct go_place places[GO_INLINE_LIMIT];
        size_t count = go_places_at(&table, &found, address, places);
        if (!count || strcmp(places[count - 1].function, found.name) != 0 ||
            strlen(places[0].file) > size || go_frame_size(&table, &found, address) < -1)
            abort();
    }
    return 0;
}
