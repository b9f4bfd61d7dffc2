// Names for addresses and catalog rows, from the catalog alone.
//
// Each result is printable text that the caller frees, or NULL where there is no name. Where an
// address had several owners, in other address spaces or at other times, they are joined by " or ";
// neighbours in a line or a page are joined by ", ". Not for two threads at once.
#pragma once

#include "store/catalog.h"

enum {
    LARGEST_LINE = 256 // bytes; a longer range is a page, not a cache line
};

struct names; // analysis_names() has one

struct names *names_create(const struct catalog *catalog);
void names_destroy(struct names *names);
DEFINE_CLEANUP(names)

struct space_range { // of ASIDs
    uint64_t first, last;
};

#define ANY_SPACE ((struct space_range){0, UINT64_MAX})
#define ONE_SPACE(space) ((struct space_range){space, space})

// `slots[3].hits`, `buffer+0x40`, `node.next (from add at list.c:12)`, else the region: `[heap]`.
char *name_of_address(struct names *names, struct space_range spaces, uint64_t address);
// The same, without a lock's insides: `server.lock` and not `server.lock.__data.__lock`.
char *name_of_lock(struct names *names, struct space_range spaces, uint64_t address);
// What a line or a page holds: `slots[4..7]`, `stats.hits..misses`, `flag, counter`.
char *name_of_range(struct names *names, struct space_range spaces, uint64_t start, uint64_t size);

// One of those names for use in a sentence, without `(from ...)`.
char *name_without_sites(const char *name);
bool name_is_nameless(const char *name); // `[heap]`, `heap block+0x8`

struct heap_origin {
    bool is_on_heap;
    const struct block_row *blocks[2]; // of different sites
    size_t count;
};

// Where the data that was given a name, in a range of addresses, was allocated.
struct heap_origin heap_origin_of(struct names *names, const char *name, uint64_t start,
                                  uint64_t size);

// Whether every one of these address spaces that maps the address has the same shared memory there.
bool address_is_shared(struct names *names, struct space_range spaces, uint64_t address);

// A function's name, `file.c:41`, `function+0x1c`, a module's file name, and so on.
char *name_of_row(const struct catalog *catalog, enum catalog_table table, uint64_t id);
