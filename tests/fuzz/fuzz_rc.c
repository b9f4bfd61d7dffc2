// Any bytes as an rc file.
#include "query/objects/registry.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(string_list_deinit) string_list warnings = {0};
    // Without the defaults, which would take most of each run.
    CLEANUP(objects_cleanup) struct objects *objects = NEW(struct objects);
    objects->warnings = &warnings;
    error_destroy(objects_load_text(objects, "input", (const char *)data, size));
    if (objects->kept_descendants)
        pattern_matches(objects->kept_descendants, "worker");
    return 0;
}
