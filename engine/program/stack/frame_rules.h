// How to get from a frame to its caller's, by the module's call frame information.
// The rule for an address is worked out once, and equal rules are shared.
#pragma once

#include "program/elf/module.h"
#include "program/stack/machine_state.h"

struct saved_register {
    unsigned number;
    struct expression location;
};

struct frame_rule {
    struct expression call_frame; // computes the canonical frame address
    unsigned return_register;
    bool is_outermost; // a thread's first frame
    bool is_signal;    // its caller was interrupted, not calling
    size_t saved_count;
    struct saved_register saved[]; // any other register is unchanged, or lost in the call
};

// For the module's own address. NULL when it has none. The module owns it.
const struct frame_rule *
module_frame_rule(struct module *module, const struct architecture *architecture, uint64_t address);
