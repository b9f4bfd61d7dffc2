// Reads the jit-PID.dump files in which a compiler lists the code that it generates, as specified
// in tools/perf/Documentation/jitdump-specification.txt of Linux.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

struct dumped_code {
    uint64_t start, size;
    uint64_t moved_from; // or 0
    char name[1024];     // cut to fit; "" when it was moved
};

bool is_jitdump_path(const char *path);
// Reads on from `*offset` in a file of `size` bytes that may still grow. False at its present end,
// and for good at any damage.
bool jitdump_next(FILE *file, uint64_t size, uint64_t *offset, struct dumped_code *code);
