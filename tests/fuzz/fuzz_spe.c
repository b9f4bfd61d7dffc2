// Any bytes as Arm SPE packets. They must give the same samples whole as when they come one by one.
#include "base/array.h"
#include "perf/spe.h"

#include <stdlib.h>

typedef ARRAY(struct spe_sample) sample_list;

static void decode(const uint8_t *data, size_t size, size_t step, sample_list *samples) {
    struct spe_decoder decoder = {{.has_arms_sources = size % 2}};
    for (size_t used = 0, end = step; end <= size; end += step) {
        struct cursor bytes = cursor_over(data + used, end - used);
        for (struct spe_sample sample; spe_next(&decoder, &bytes, &sample);)
            ARRAY_PUSH(samples, sample);
        used += bytes.position;
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    AUTO_ARRAY sample_list whole = {0}, in_pieces = {0};
    decode(data, size, size ?: 1, &whole);
    decode(data, size, 1, &in_pieces);
    if (whole.count != in_pieces.count ||
        (whole.count &&
         memcmp(whole.items, in_pieces.items, whole.count * sizeof *whole.items) != 0))
        abort();
    return 0;
}
