// Any bytes as a tracepoint's format, and as a sample of it.
#include "perf/tracepoint.h"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *format = copy_substring((const char *)data, size);
    struct tracepoint found;
    CLEANUP(error_cleanup)
    struct error *error = tracepoint_parse(format, (const char *const[]){"pid", NULL}, &found);
    uint64_t value;
    if (!error)
        tracepoint_read(found.fields[0], data, size, &value);
    return 0;
}
