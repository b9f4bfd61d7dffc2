// Finds the global, static or thread-local variable at an address.
#pragma once

#include "program/tracker.h"
#include "program/types.h"

struct variable {
    uint64_t row;      // in TABLE_VARIABLES
    struct type *type; // or NULL
};

struct static_place {
    struct module *module; // whose segments or thread-local block hold the address
    bool is_thread_local;
    const struct variable *variable; // NULL where no symbol covers it; the module owns it
    uint64_t start;                  // of the variable, in the address space
};

// `mapping` holds the address, or is NULL where the source does not report data mappings.
bool find_static(struct space *space, const struct mapping *mapping, uint64_t address,
                 struct static_place *place);
// Among the thread's own thread-locals.
bool find_thread_local(struct thread *thread, uint64_t address, struct static_place *place);

// Where a module's thread-locals lie for a thread, or 0. `mapping` is of the module's code.
uint64_t thread_local_block(struct thread *thread, const struct mapping *mapping);
