// Places in an x86-64 sample's registers, and the flags, for the decoder's tests.
#pragma once

enum {
    AX,
    BX,
    CX,
    DX,
    SI,
    DI,
    BP,
    SP,
    IP,
    FLAGS,
    R8 = 16,
    R9
};
enum {
    CARRY = 1,
    ZERO = 0x40,
    DIRECTION = 0x400
};
