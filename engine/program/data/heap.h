// Names heap blocks, and other memory that has no symbol.
#pragma once

#include "program/data/clues.h"
#include "program/process/space.h"

// For an address without a symbol. Sets the datum's type and field where a variable points to it,
// and its site when the given clues have a block. Returns the id in TABLE_BLOCKS, or 0.
uint64_t name_dynamic_data(struct space *space, const struct data_clues *given,
                           struct data_access access, struct datum_row *datum);
