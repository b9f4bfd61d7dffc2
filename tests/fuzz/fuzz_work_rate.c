// The first line as the pattern of --work, and the rest as a program's output.
#include "base/text.h"
#include "measure/work_rate.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_FREE char *text = copy_substring((const char *)data, size);
    char *output = text;
    regex_t pattern;
    CLEANUP(error_cleanup)
    struct error *error = work_pattern_compile(&pattern, strsep(&output, "\n"));
    if (error)
        return 0;
    double rate = work_rate_in(&pattern, output ?: "");
    regfree(&pattern);
    if (!isfinite(rate) || rate < 0)
        abort();
    return 0;
}
