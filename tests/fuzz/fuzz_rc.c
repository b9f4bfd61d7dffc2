// Any bytes as an rc file.
#include "base/text_decoder.h"
#include "query/objects/rc_files.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    CLEANUP(string_list_deinit) string_list warnings = {0};
    // Without the defaults, which would take most of each run.
    CLEANUP(objects_cleanup) struct objects *objects = objects_create(NULL, &warnings);
    AUTO_TEXT struct text file = {0};
    text_append(&file, (const char *)data, size);
    error_destroy(text_decode(&file)
                      ?: objects_load_text(objects, "input", file.bytes, file.length));
    if (objects_settings(objects)->kept_descendants)
        pattern_matches(objects_settings(objects)->kept_descendants, "worker");
    return 0;
}
