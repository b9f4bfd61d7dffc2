// Finds the separate debug file of a stripped binary, on this machine only.
#pragma once

#include "program/elf/image.h"

// Looks by build id and then by .gnu_debuglink, under /usr/lib/debug and the folders of
// MOBJ_DEBUG_PATH. `root` is "" or a container's root. NULL when no file matches.
struct image *find_debug_file(const struct image *image, const char *root, const char *path);
