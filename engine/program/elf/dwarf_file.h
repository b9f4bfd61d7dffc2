// Opens DWARF for libdw in every form that it is shipped in: compressed with zlib or zstd, sharing
// parts with other files by dwz, or split into .dwo files or a .dwp.
#pragma once

#include "program/elf/debug_file.h"
#include "program/elf/package.h"

#include <elfutils/libdw.h>

struct dwarf_file {
    Dwarf *dwarf;           // NULL when a part that it cannot do without is missing
    char *hint;             // what is missing from it and how to get that; or NULL
    struct image *unpacked; // a copy that `dwarf` reads, or NULL
    struct image *shared_image;
    struct dwarf_file *shared; // dwz's
    struct package package;
    int extracted; // with a package: the descriptor through which libdw is given each unit
};

// `image` is the binary or its debug file, and outlives the result. NULL when it cannot be read.
struct dwarf_file *dwarf_file_create(const struct image *image, const struct debug_search *search);
void dwarf_file_destroy(struct dwarf_file *file); // accepts NULL
// Steps from a skeleton unit's first entry to that of its split unit, if that can be had.
void dwarf_file_follow_skeleton(struct dwarf_file *file, Dwarf_Die *top);
