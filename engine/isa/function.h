// A function's instructions and every way in which control can reach each, found by one sweep from
// its start. All of it is independent of where the function is loaded.
#pragma once

#include "isa/instruction.h"

#define NO_PLACE UINT32_MAX
#define MAX_FUNCTION_SIZE (2u << 20)

// An instruction in its function. Places are named by their index.
struct place {
    uint32_t offset;
    uint32_t target;                    // of a direct jump or branch that stays in the function
    uint32_t first_jumper, next_jumper; // the list of those whose target this is
    uint32_t poll;                      // in a spin loop: the load that reads the lock
    uint8_t length, flow;
    bool pauses : 1, padding : 1, spins : 1;
    bool fallen_into : 1;       // from the instruction before
    bool entered : 1;           // from code outside the function
    bool called : 1;            // perhaps by a call: the start, or code with no other way in
    bool table_target : 1;      // an indirect jump of the function may come here
    struct instruction *lifted; // on demand
};

struct function {
    const struct isa *isa;
    void *tool;
    uint8_t *bytes;
    uint32_t size, count; // no places when the bytes could not be decoded
    struct place *places;
    uint64_t jump_registers; // a bit for each register that an indirect jump goes through
    bool jumps_through_table;
    size_t *footprint; // of the cache that holds it, which grows as instructions are lifted
};

struct function *function_create(const struct isa *isa, void *tool, const struct isa_code *code,
                                 const struct isa_function *source, size_t *footprint);
void function_destroy(struct function *function);

uint32_t function_place_at(const struct function *function, uint64_t offset); // or NO_PLACE
const struct instruction *function_instruction(struct function *function, uint32_t place);

// Where control can go from a place without leaving the function or making a call.
unsigned function_successors(const struct function *function, uint32_t place, uint32_t next[2]);

// A direct way into a place.
struct edge {
    uint32_t from; // NO_PLACE after the last
    bool jumped;
};

struct edge function_first_edge(const struct function *function, uint32_t place);
struct edge function_next_edge(const struct function *function, uint32_t place, struct edge edge);

static inline bool flow_goes_on(enum flow flow) {
    return flow == FLOW_NEXT || flow == FLOW_OPAQUE || flow == FLOW_CALL || flow == FLOW_BRANCH;
}

static inline bool flow_is_modelled(enum flow flow) {
    return flow == FLOW_NEXT || flow == FLOW_BRANCH || flow == FLOW_JUMP;
}
