// What a spin loop waits for, as the atomic instructions on the way in and out tell.
#pragma once

#include "isa/isa.h"

enum awaited {
    AWAITED_UNKNOWN, // the loop cannot be found
    AWAITED_WORK,    // or anything else that another thread announces
    AWAITED_LOCK,
    AWAITED_BARRIER,
    AWAITED_COUNT
};

// `pc` lies in any instruction of the loop.
enum awaited isa_awaited(struct isa_decoder *decoder, struct isa_function code, uint64_t pc);
