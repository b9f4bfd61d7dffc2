// Names the data at an event's address: its mapping, region, variable or heap block, and field.
#pragma once

#include "program/data/clues.h"
#include "program/stack/stack.h"

// From VADDR (and PC and SIZE, where known), sets MAPPING, DATUM and BLOCK. Does nothing without
// VADDR. Call it after thread_name_stack, which learns where stacks lie. `clues` may be NULL.
void thread_name_data(struct thread *thread, const struct data_clues *clues, struct event *event);

// Whether the function that holds this return address may only allocate for its own caller, like
// operator new, std::allocator or xmalloc, so that an allocation's chain must go further out.
bool space_is_allocator_wrapper(struct space *space, uint64_t return_address);
