// Java, on HotSpot.
#include "program/runtime.h"

static bool is_allocator(const char *function) {
    return starts_with(function, "AllocateHeap");
}

const struct runtime java_runtime = {
    .is_allocator = is_allocator,
};
