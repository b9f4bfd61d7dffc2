// Gives a sample or a traced wait its stack and the names of its data, and writes it.
#pragma once

#include "collect/collector.h"

void collect_sample(struct collector *collector, const struct sighting *sighting);
void collect_resampled(struct collector *collector, const struct sighting *sighting);
void collect_wait(struct collector *collector, const struct sighting *sighting);

// The function whose own code, not an inlined copy, holds a stack's leaf.
const struct function_row *stack_leaf_function(const struct catalog *catalog, uint64_t stack);
