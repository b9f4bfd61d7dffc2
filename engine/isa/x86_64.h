// What the two halves of the x86-64 decoder share.
#pragma once

#include "isa/emit.h"

#include <Zydis/Zydis.h>

// perf's numbers, which an Arm host's headers do not have.
enum {
    RAX,
    RBX,
    RCX,
    RDX,
    RSI,
    RDI,
    RBP,
    RSP,
    RIP,
    RFLAGS,
    R8 = 16
};

struct x86_tool {
    ZydisDecoder decoder;
    ZydisFormatter formatter;
};

// The slot of a general register of any width, else SLOT_NONE.
unsigned x86_slot(ZydisRegister reg);
void x86_lift(void *tool, const uint8_t *bytes, size_t size, struct emitter *emitter);
