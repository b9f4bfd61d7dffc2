// What `mobj try` tells the libraries that it preloads, through the environment.
#pragma once

#define ARENAS_VARIABLE "MOBJ_ARENAS" // how many malloc may have

// Which blocks to pad: "all", or for each way from a site to the allocator, "CALLER SITE LEAST
// MOST;" in hex: the marks of the allocator's caller and of the site, and the range of sizes.
#define PAD_VARIABLE "MOBJ_PAD"
// A file to append to. With PAD_VARIABLE, each process that pads a block adds a line. Without it,
// each call chain that allocates is listed: a line "= SIZE", and for each frame, from the
// allocator's caller outwards, "MARK OFFSET PATH", where OFFSET is the return address's in the
// file.
#define TRIAL_LOG_VARIABLE "MOBJ_TRIAL_LOG"

enum {
    PAD_WAYS_LIMIT = 64,
    PAD_CHAIN_LIMIT = 12
};

// Newer headers turn strtoull into a function that older libraries lack.
unsigned long long read_number(const char *text, char **rest, int base) __asm__("strtoull");
