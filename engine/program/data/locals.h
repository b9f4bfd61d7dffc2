// The variables that are in scope at an address of code, and may lead to other memory.
#pragma once

#include "program/data/types.h"
#include "program/process/space.h"
#include "program/stack/machine_state.h"

struct code_address {
    struct module *module;
    uint64_t address; // the module's own
};

struct local {
    const char *name;           // NULL for one that is not the programmer's
    struct expression location; // libdw owns it
    struct type *type;          // a pointer, or an object that may hold some
    struct type *target;        // of a pointer; may be NULL
    bool is_parameter;
};

struct locals {
    struct expression frame_base;
    size_t count;
    struct local items[];
};

// False where there is no debug information.
bool find_code_address(struct space *space, uint64_t address, struct code_address *code);
void find_scopes(struct code_address code, die_list *scopes); // from the function inwards
bool die_is_variable(Dwarf_Die *die);
const struct locals *locals_at(struct code_address code); // the module owns them
struct frame_bases find_frame_bases(const struct architecture *architecture,
                                    struct code_address code, const struct machine_state *state);
