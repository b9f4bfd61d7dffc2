// A function's instructions and every way in which control can reach each, found by a sweep from
// its start. All of it is independent of where the function is loaded.
#pragma once

#include "isa/pieces.h"

#define NO_PLACE UINT32_MAX

// An instruction in its function. Places are named by their index.
struct place {
    const uint8_t *bytes;
    struct instruction *lifted;         // on demand
    struct loop *loop;                  // on demand: see pattern.c
    int32_t offset;                     // from the function's start
    uint32_t target;                    // of a direct jump or branch that stays in the function
    uint32_t first_jumper, next_jumper; // the list of those whose target this is
    uint32_t poll;                      // in a spin loop: the load that reads the lock
    uint8_t length, flow;
    bool pauses : 1, padding : 1, spins : 1;
    bool is_examined : 1;  // for an idle loop
    bool fallen_into : 1;  // from the place before
    bool entered : 1;      // from unknown code: a piece's start, or code with no other way in
    bool table_target : 1; // an indirect jump of the function may come here
};

struct function {
    const struct isa *isa;
    void *tool;
    piece_list pieces;
    struct place *places;    // in order of address
    uint32_t count;          // 0 when the bytes could not be decoded
    uint64_t jump_registers; // a bit for each register that an indirect jump goes through
    bool jumps_through_table;
    ARRAY(struct idle_loop *) idle_loops; // found on demand
    size_t *footprint; // of the cache that holds it, which grows as instructions are lifted
};

void function_destroy(struct function *function);

uint32_t function_place_at(const struct function *function, int64_t offset); // or NO_PLACE
const struct instruction *function_instruction(struct function *function, uint32_t index);

// The place that one falls through to, or NO_PLACE.
uint32_t function_next(const struct function *function, uint32_t index);
// Where control can go from a place without leaving the function or making a call.
unsigned function_successors(const struct function *function, uint32_t index, uint32_t next[2]);

// A direct way into a place.
struct edge {
    uint32_t from; // NO_PLACE after the last
    bool jumped;
};

struct edge function_first_edge(const struct function *function, uint32_t place);
struct edge function_next_edge(const struct function *function, uint32_t place, struct edge edge);

static inline bool flow_is_modelled(enum flow flow) {
    return flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_JUMP;
}
