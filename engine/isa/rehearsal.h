// Runs a few turns of a loop on numbers. What cannot be known is made up from a seed, so a result
// that two seeds agree on does not depend on it.
#pragma once

#include "isa/state.h"
#include "isa/turn.h"

enum {
    TURNS = 3,
    READS_LIMIT = 8
};

struct traced { // a number, and where it came from
    uint64_t number;
    // One word, since a copy of bytes that were stored apart has to wait for them.
    uint64_t depth : 8;        // the longest chain of loads behind it
    uint64_t loader : 8;       // the access at the end of that chain
    uint64_t is_fresh : 1;     // loaded from another address in each turn
    uint64_t is_scrambled : 1; // by what hashes are made of, and cut down to a table's size with
    uint64_t is_made_up : 1;
    uint64_t is_lost : 1; // the result of a call, or of an instruction that is not modelled
};

struct data_read {
    uint64_t address, number;
    unsigned size;
};

// What a rehearsal may know. All but `turn` can be left out.
struct stage {
    const struct turn *turn;
    const struct state *state;
    uint64_t function_start;
    const struct isa_code *live; // to read the program's data through
    bool is_frozen;              // every load of unknown memory gives the same number
    struct data_read reads[READS_LIMIT];
    unsigned read_count, attempts;
};

struct rehearsal {
    struct traced addresses[TURNS][TURN_ACCESSES];
    int64_t gaps[TURNS][TURN_TESTS];        // between the two sides of each comparison
    struct traced jumps[TURNS][TURN_TESTS]; // whether each branch would
    bool has_guessed;
};

void rehearse(struct stage *stage, uint64_t seed, struct rehearsal *rehearsal);
