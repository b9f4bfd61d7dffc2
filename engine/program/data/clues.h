// What is known of an access to data, from which the data is named.
#pragma once

#include "program/stack/user_state.h"

#include <stdbool.h>

struct data_access {
    uint64_t pc, address, size, stride; // 0 where unknown
    uint64_t time;                      // a TSTAMP, or NO_NUMBER
};

struct heap_block { // the one that was live at the address when it was sampled
    uint64_t start, size, serial;
    const uint64_t *chain; // return addresses, from the allocator's caller outwards
    size_t chain_length;
};

// What a source knows of an access beyond the event's columns. A zeroed one says nothing.
struct data_clues {
    const struct heap_block *block;
    // The sample's registers and stack: a variable that points into the block gives it its type.
    struct user_state user;
    bool has_base;          // the instruction at PC forms its address from a base register:
    unsigned base_register; // perf's number for it
    int64_t displacement;   // and the constant that it adds
    bool is_lock;           // so the callers of the code in `user` know more of it than that does
};
