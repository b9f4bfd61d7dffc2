// How to get from a frame to its caller's, by the module's call frame information.
// The rule for an address is worked out once, and equal rules are shared.
#pragma once

#include "program/elf/module.h"
#include "program/stack/machine_state.h"

enum {
    PLAIN_SLOT_LIMIT = 12 // AArch64 keeps x19 to x30
};

struct saved_register {
    unsigned number;
    struct expression location;
};

// Nearly every rule is of this form, which needs no expressions.
struct plain_rule {
    int32_t frame_offset; // from `frame_register` to the canonical frame address
    uint8_t frame_register, slot_count;
    struct {
        uint8_t number;
        int16_t offset; // from the canonical frame address
    } slots[PLAIN_SLOT_LIMIT];
};

struct frame_rule {
    bool is_plain;
    bool is_outermost; // a thread's first frame
    bool is_signal;    // its caller was interrupted, not calling
    unsigned return_register;
    struct plain_rule plain;
    struct expression call_frame; // computes the canonical frame address
    size_t saved_count;
    struct saved_register saved[]; // any other register is unchanged, or lost in the call
};

// For the module's own address. NULL when it has none. The module owns it.
const struct frame_rule *
module_frame_rule(struct module *module, const struct architecture *architecture, uint64_t address);
