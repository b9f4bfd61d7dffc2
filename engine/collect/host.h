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

static inline unsigned host_register_from_dwarf(unsigned number) {
#if defined(__x86_64__)
    static const unsigned char perf_numbers[] = {0, 3, 2, 1, 4, 5, 6, 7};
    return number < sizeof perf_numbers ? perf_numbers[number] : number + 8; // r8 is perf's 16
#else
    return number;
#endif
}
