// Any bytes as a jitdump.
#include "base/memory.h"
#include "program/stack/jitdump.h"

#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    AUTO_FCLOSE FILE *file = size ? fmemopen((void *)bytes, size, "r") : NULL;
    struct dumped_code code;
    for (uint64_t offset = 0; file && jitdump_next(file, size, &offset, &code);)
        if (offset > size || strlen(code.name) >= sizeof code.name)
            abort();
    return 0;
}
