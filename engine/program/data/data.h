// Names the data at an event's address: its mapping, region, variable or heap block, and field.
#pragma once

#include "program/stack/stack.h"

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

// From VADDR (and PC and SIZE, where known), sets MAPPING, DATUM and BLOCK. Does nothing without
// VADDR. Call it after thread_name_stack, which learns where stacks lie. `clues` may be NULL.
void thread_name_data(struct thread *thread, const struct data_clues *clues, struct event *event);

// Whether the function that holds this return address may only allocate for its own caller, like
// operator new, std::allocator or xmalloc, so that an allocation's chain must go further out.
bool space_is_allocator_wrapper(struct space *space, uint64_t return_address);
