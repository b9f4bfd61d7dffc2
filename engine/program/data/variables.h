// Finds the global, static or thread-local variable at an address.
#pragma once

#include "program/data/types.h"
#include "program/process/thread.h"

struct variable {
    const struct symbol *symbol;
    struct type *type; // or NULL
    uint64_t row;
};

struct static_place {
    struct module *module; // whose segments or thread-local block hold the address, or NULL
    bool is_thread_local;
    uint64_t bias;             // of the module, unless it is thread-local
    struct variable *variable; // NULL where no symbol covers it; the module owns it
    uint64_t start;            // of the variable, in the address space
};

// `mapping` holds the address, or is NULL where the source does not report data mappings.
bool find_static(struct space *space, const struct mapping *mapping, uint64_t address,
                 struct static_place *place);
uint64_t variable_row(const struct static_place *place); // in TABLE_VARIABLES
// Among the thread's own thread-locals.
bool find_thread_local(struct thread *thread, uint64_t address, struct static_place *place);
