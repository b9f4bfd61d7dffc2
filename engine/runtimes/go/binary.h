// A module that Go's linker made, and the names and stacks that its function table gives.
#pragma once

#include "program/process/space.h"
#include "program/stack/machine_state.h"
#include "runtimes/go/function_table.h"

struct go_binary {
    bool is_go;     // though perhaps of a version whose table cannot be read
    bool has_table; // and so `table` is set
    struct go_table table;
};

const struct go_binary *go_binary_of(struct module *module); // accepts NULL

struct go_code {
    const struct go_table *table;
    struct go_function function;
    uint64_t address; // the module's own
};

// `mapping` holds the address, and may be NULL.
bool go_code_at(const struct mapping *mapping, uint64_t address, struct go_code *code);

void go_add_symbols(struct module *module);
uint64_t go_module_frame(struct module *module, uint64_t address);
enum step go_step(struct space *space, const struct mapping *mapping, uint64_t address,
                  struct machine_state *state);
