// Any bytes as a seccomp filter that a program installs, which the agent runs on its own calls.
#include "agent/agent.h"

#include <linux/filter.h>
#include <stdlib.h>
#include <string.h>

bool is_readable(uintptr_t address) {
    return address;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct sock_fprog filter = {(unsigned short)(size / sizeof *filter.filter), malloc(size)};
    memcpy(filter.filter, data, size);
    filter_hinders_agent((uintptr_t)&filter);
    free(filter.filter);
    return 0;
}
