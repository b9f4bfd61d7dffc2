// Files that the build embeds in the binary: rc/ and the page.
#pragma once

#include <stddef.h>

struct embedded_file {
    const char *name;  // under the folder of its list; NULL ends a list
    const char *bytes; // followed by a zero byte
    size_t size;
};
