#include "program/process/architecture.h"

#include <elf.h>
#include <string.h>
#include <sys/utsname.h>

static const struct architecture x86_64 = {
    .name = "x86_64",
    .elf_machine = EM_X86_64,
    .register_count = 17,
    // rax rdx rcx rbx rsi rdi rbp rsp, r8 to r15, rip
    .perf_number = {0, 3, 2, 1, 4, 5, 6, 7, 16, 17, 18, 19, 20, 21, 22, 23, 8},
    .pc = 16,
    .sp = 7,
    .fp = 6,
    .first_argument = 5,
    .result = 0,
    .preserved = 1 << 3 | 1 << 6 | 0xf << 12,
    .return_register = 16,
    .code_mask = UINT64_MAX,
    .red_zone = 128,
};

static const struct architecture aarch64 = {
    .name = "aarch64",
    .elf_machine = EM_AARCH64,
    .register_count = 33,
    .perf_number = {0,  1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13, 14, 15, 16,
                    17, 18, 19, 20, 21, 22, 23, 24, 25, 26, 27, 28, 29, 30, 31, 32},
    .pc = 32,
    .sp = 31,
    .fp = 29,
    .first_argument = 0,
    .result = 0,
    .preserved = UINT64_C(0x7ff) << 19,
    .return_register = 30,
    .code_mask = (UINT64_C(1) << 48) - 1,
};

const struct architecture *architecture_named(const char *name) {
    struct utsname machine;
    if (!name)
        name = uname(&machine) ? "" : machine.machine;
    if (!strcmp(name, "x86_64"))
        return &x86_64;
    return !strcmp(name, "aarch64") || !strcmp(name, "arm64") ? &aarch64 : NULL;
}
