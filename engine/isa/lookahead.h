// Runs the code forward from a sample, on what its registers and stack copy give.
#pragma once

#include "isa/lookback.h"
#include "isa/way_round.h"

// The address of the next execution of `accessor`, when every way on leads there with the same.
bool lookahead_address(const struct scene *scene, uint32_t accessor, struct found_address *located);
// The address that the sample's spin loop polls.
bool lookahead_poll(const struct scene *scene, uint32_t poll, struct found_address *located);

struct step_ahead {
    struct bits address, taken; // what the instruction accesses; whether it jumps
};

// Runs a way that starts at the sample, whatever its branches' conditions.
void lookahead_along(const struct scene *scene, const struct way *way, struct step_ahead *steps);

// An operand's address in a state from just before its instruction.
struct found_address operand_address(const struct state *state, const struct isa_operand *operand,
                                     uint64_t pc);
