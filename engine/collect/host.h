// perf's numbers for the registers that the recorder reads by name, on the machine it runs on.
#pragma once

enum host_register {
#if defined(__x86_64__)
    HOST_ARGUMENT_1 = 5, // of a system call
    HOST_ARGUMENT_2 = 4,
    HOST_ARGUMENT_3 = 3,
    HOST_STACK_POINTER = 7,
    HOST_PROGRAM_COUNTER = 8,
#else // AArch64
    HOST_ARGUMENT_1 = 0,
    HOST_ARGUMENT_2 = 1,
    HOST_ARGUMENT_3 = 2,
    HOST_STACK_POINTER = 31,
    HOST_PROGRAM_COUNTER = 32,
#endif
};
