// A DWARF package (.dwp): the split units of one binary, in one file with an index.
#pragma once

#include "base/map.h"
#include "base/text.h"
#include "program/elf/image.h"

struct package {
    struct image *image;
    unsigned version;
    uint32_t column_count;
    struct cursor columns, offsets, sizes; // the last two have a row for each unit
    struct map rows;                       // by the unit's id
};

// Takes over the image. False, with nothing left to free, when it has no sound index.
bool package_init(struct package *package, struct image *image);
void package_deinit(struct package *package);
bool package_has(const struct package *package, uint64_t unit);
// Writes the .dwo file that the unit was packed from. False when it is damaged.
bool package_extract(const struct package *package, uint64_t unit, int file);
