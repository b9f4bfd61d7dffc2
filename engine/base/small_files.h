// Small readers of /proc and /sys.
#pragma once

#include "base/array.h"

#include <stdbool.h>

// Reads up to `size` - 1 bytes, and ends them with a zero. False, with errno, when it cannot.
bool procfs_read(char *buffer, size_t size, const char *path_format, ...) PRINTF_LIKE(3, 4);
// The number that a file starts with.
int64_t procfs_number(const char *path, int64_t fallback);
// The text after "NAME:" and blanks in a file of such lines, or NULL. The caller frees it.
char *procfs_field(const char *path, const char *name);
// Appends the descriptors that this process has open.
void procfs_own_descriptors(number_list *descriptors);
