// Finds the files that hold a binary's debug information apart from it: under /usr/lib/debug and
// the folders of MOBJ_DEBUG_PATH, beside the binary, and last on a debuginfod server.
#pragma once

#include "program/elf/downloads.h"
#include "program/elf/package.h"

struct debug_search {
    const char *root, *path; // "" or a container's root, and the binary's path under it
    enum download_wait wait;
    const char **why_not; // gets why a download gave nothing, where there is more to say than that
};

// Each gives NULL or false when no file matches.
// By build id, and then by .gnu_debuglink.
struct image *find_debug_file(const struct debug_search *search, const struct image *image);
// What dwz took out of `debug`, which calls it `name`.
struct image *find_shared_debug_file(const struct debug_search *search, const struct image *debug,
                                     const char *name, const char *build_id);
// The .dwp that has this unit.
bool find_package(const struct debug_search *search, uint64_t unit, struct package *package);
