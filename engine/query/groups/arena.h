// The memory of one query's group tables: on huge pages, within a budget, and released at once.
#pragma once

#include "base/error.h"

#include <stdint.h>

struct arena;

struct arena *arena_create(uint64_t limit); // 0: most of what the process can have
void arena_destroy(struct arena *arena);
DEFINE_CLEANUP(arena)

// Any thread may call these. Past the budget they fail with system_code ENOMEM.

// Zeroed bytes, aligned to a cache line.
MUST_CHECK struct error *arena_take(struct arena *arena, size_t size, void **out);
uint64_t arena_used(struct arena *arena);
uint64_t arena_room(struct arena *arena); // what is left of the budget
// Counts against the budget what the caller is about to allocate elsewhere.
MUST_CHECK struct error *arena_charge(struct arena *arena, uint64_t size);
