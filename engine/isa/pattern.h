// Tells how an instruction's address moves from one turn of its loop to the next.
#pragma once

#include "isa/lookback.h"

// Sets the access's pattern, stride and turns. Without a state in the scene, or with one from
// outside the loop, it goes by the code alone.
void find_pattern(const struct scene *scene, const struct isa_code *code,
                  struct isa_access *access);

// The accesses that keep a fixed distance from that of the scene's instruction.
void find_neighbours(const struct scene *scene, struct isa_neighbours *neighbours);
