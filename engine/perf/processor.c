#include "perf/processor.h"

#include "base/text.h"

#include <stdlib.h>
#include <string.h>

enum {
    ZEN_3_AND_4 = 0x19,
    ARM_LIMITED = 0x41,
};

#define AMD "AuthenticAMD,"

// Neoverse N1, V1, N2, V2, V3 and N3; Cortex-X1, X1C, X3, X4, X925, A720 and A725.
static const unsigned arm_parts[] = {0xd0c, 0xd40, 0xd49, 0xd4f, 0xd84, 0xd8e, 0xd44,
                                     0xd4c, 0xd4e, 0xd82, 0xd85, 0xd81, 0xd87};

static struct processor amd_of(const char *numbers) {
    char *rest;
    unsigned long family = strtoul(numbers, &rest, 10), model = strtoul(rest + !!*rest, NULL, 10);
    bool is_zen_3 = family == ZEN_3_AND_4 && (model <= 0x0f || (model >= 0x20 && model <= 0x5f));
    return (struct processor){.is_amd = true, .hides_hitm = is_zen_3};
}

struct processor processor_of(const char *id) {
    struct processor processor = {0};
    uint64_t midr;
    if (starts_with(id, AMD))
        return amd_of(id + strlen(AMD));
    if (parse_number(id, &midr) && (midr >> 24 & 0xff) == ARM_LIMITED)
        for (size_t index = 0; index < COUNT_OF(arm_parts); index++)
            processor.has_arms_sources |= (midr >> 4 & 0xfff) == arm_parts[index];
    return processor;
}
