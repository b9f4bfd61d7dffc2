// Any text as the range of --during, and so as a length of time.
#include "base/text.h"
#include "cli/times.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *range = copy_substring((const char *)data, size);
    struct clip clip;
    if (parse_time_range(range, &clip) && (clip.from > INT64_MAX || clip.to > INT64_MAX))
        abort();
    return 0;
}
