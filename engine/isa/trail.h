// What must have been true along one path that ends at a sample. Each step back adds an
// instruction's operations as equations between values, and what is known spreads through them in
// both directions. A contradiction shows that the thread did not come that way.
#pragma once

#include "isa/state.h"

#define TRAIL_VALUES 512
#define TRAIL_EQUATIONS 512
#define TRAIL_TRANSFERS 64

typedef uint16_t value_id; // 0 is a value of which nothing is known or asked

struct equation {
    const struct op *op;
    value_id values[4];   // a, b, c and the result
    uint16_t next_use[4]; // the next equation that has each of them
    bool queued;
};

// A load or a store. Earlier ones come later in the list.
struct transfer {
    value_id address, data;
    uint16_t size;
    bool stores;
};

// The part of a trail that must be saved to try another path from the same point.
struct knowledge {
    unsigned value_count, equation_count, transfer_count;
    value_id slots[SLOT_COUNT]; // before the earliest instruction so far
    uint16_t first_use[TRAIL_VALUES];
    struct bits values[TRAIL_VALUES];
};

struct trail {
    const struct state *state;
    struct knowledge now;
    struct equation equations[TRAIL_EQUATIONS]; // from 1
    struct transfer transfers[TRAIL_TRANSFERS];
    uint16_t queue[TRAIL_EQUATIONS];
    unsigned queued;
    bool contradicted;
};

void trail_init(struct trail *trail, const struct state *state);
void knowledge_copy(struct knowledge *to, const struct knowledge *from);
bool trail_has_room(const struct trail *trail, const struct instruction *instruction);

// Puts an instruction at `pc` before the path; `taken` is for a conditional branch. Gives the
// value of its address, if asked. Returns false on a contradiction.
bool trail_step_back(struct trail *trail, const struct instruction *instruction, uint64_t pc,
                     bool taken, value_id *address);

static inline struct bits trail_value(const struct trail *trail, value_id value) {
    return trail->now.values[value];
}
