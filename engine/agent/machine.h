// All that the agent needs to know of x86-64 and AArch64.
#pragma once

#include "agent/message.h"

#include <asm/perf_regs.h>
#include <linux/audit.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

#define ALWAYS_INLINE static inline __attribute__((always_inline))

#if defined(__x86_64__)

enum {
    RED_ZONE = 128,
    REGISTER_PC = PERF_REG_X86_IP,
    REGISTER_SP = PERF_REG_X86_SP,
    REGISTER_FP = PERF_REG_X86_BP,
    DWARF_SP = 7,
    DWARF_FP = 6,
};

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_X86_64

ALWAYS_INLINE long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
    register long fourth __asm__("r10") = d, fifth __asm__("r8") = e, sixth __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(fourth), "r"(fifth), "r"(sixth)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uint64_t thread_pointer(void) {
    uint64_t pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

// Fills in what unwinding from this very place needs, and returns a bit for each such register.
ALWAYS_INLINE uint64_t capture_registers(uint64_t *registers) {
    __asm__ volatile("mov %%rbx, 8*1(%0)\n mov %%rbp, 8*6(%0)\n mov %%rsp, 8*7(%0)\n"
                     "mov %%r12, 8*20(%0)\n mov %%r13, 8*21(%0)\n"
                     "mov %%r14, 8*22(%0)\n mov %%r15, 8*23(%0)\n"
                     "lea 0(%%rip), %%rax\n mov %%rax, 8*8(%0)"
                     :
                     : "r"(registers)
                     : "rax", "memory");
    return 1 << 1 | 7 << 6 | 15 << 20;
}

static inline uint64_t context_registers(const ucontext_t *context, uint64_t *registers) {
    static const uint8_t low[] = {REG_RAX, REG_RBX, REG_RCX, REG_RDX, REG_RSI,
                                  REG_RDI, REG_RBP, REG_RSP, REG_RIP, REG_EFL};
    for (size_t i = 0; i < sizeof low; i++)
        registers[i] = context->uc_mcontext.gregs[low[i]];
    for (size_t i = 0; i < 8; i++)
        registers[PERF_REG_X86_R8 + i] = context->uc_mcontext.gregs[REG_R8 + i];
    return 0x3ff | 0xff << PERF_REG_X86_R8;
}

static inline uint64_t strip_signature(uint64_t return_address) {
    return return_address;
}

// Not memcpy: a sanitized program's would object to the stack's poisoned parts.
static inline void copy_bytes(void *target, const void *source, size_t size) {
    __asm__ volatile("rep movsb" : "+D"(target), "+S"(source), "+c"(size) : : "memory");
}

#elif defined(__aarch64__)

enum {
    RED_ZONE = 0,
    REGISTER_PC = PERF_REG_ARM64_PC,
    REGISTER_SP = PERF_REG_ARM64_SP,
    REGISTER_FP = PERF_REG_ARM64_X29,
    DWARF_SP = 31,
    DWARF_FP = 29,
};

#define SECCOMP_ARCHITECTURE AUDIT_ARCH_AARCH64

ALWAYS_INLINE long kernel_call(long number, long a, long b, long c, long d, long e, long f) {
    register long x8 __asm__("x8") = number, x0 __asm__("x0") = a, x1 __asm__("x1") = b,
                     x2 __asm__("x2") = c, x3 __asm__("x3") = d, x4 __asm__("x4") = e,
                     x5 __asm__("x5") = f;
    __asm__ volatile("svc #0"
                     : "+r"(x0)
                     : "r"(x8), "r"(x1), "r"(x2), "r"(x3), "r"(x4), "r"(x5)
                     : "memory");
    return x0;
}

static inline uint64_t thread_pointer(void) {
    return (uintptr_t)__builtin_thread_pointer();
}

ALWAYS_INLINE uint64_t capture_registers(uint64_t *registers) {
    // Naming x30 makes the compiler save the return address before this point.
    __asm__ volatile("stp x19, x20, [%0, 8*19]\n stp x21, x22, [%0, 8*21]\n"
                     "stp x23, x24, [%0, 8*23]\n stp x25, x26, [%0, 8*25]\n"
                     "stp x27, x28, [%0, 8*27]\n stp x29, x30, [%0, 8*29]\n"
                     "mov x16, sp\n adr x17, .\n stp x16, x17, [%0, 8*31]"
                     :
                     : "r"(registers)
                     : "x16", "x17", "x30", "memory");
    return UINT64_C(0x3fff) << 19;
}

static inline uint64_t context_registers(const ucontext_t *context, uint64_t *registers) {
    for (size_t i = 0; i < 31; i++)
        registers[i] = context->uc_mcontext.regs[i];
    registers[REGISTER_SP] = context->uc_mcontext.sp;
    registers[REGISTER_PC] = context->uc_mcontext.pc;
    return (UINT64_C(1) << 33) - 1;
}

static inline uint64_t strip_signature(uint64_t return_address) {
    register uint64_t link __asm__("x30") = return_address;
    __asm__("hint #7" : "+r"(link)); // xpaclri, a no-op without pointer authentication
    return link;
}

static inline void copy_bytes(void *target, const void *source, size_t size) {
    uint8_t *to = target;
    const uint8_t *from = source;
    for (; size >= 16; size -= 16, to += 16, from += 16) {
        __builtin_memcpy(to, from, 16);
        __asm__ volatile("" ::: "memory"); // or the loop becomes a call of memcpy
    }
    while (size--)
        *(volatile uint8_t *)to++ = *from++;
}

#else
#error "the agent supports x86-64 and AArch64"
#endif

// Where the function that this is written in will return to.
#define CALLER() strip_signature((uintptr_t)__builtin_return_address(0))

// A system call, which gives -errno on failure. libc's functions may be cancellation points,
// someone else's, or missing.
#define KERNEL(name, ...) KERNEL_WITH_SIX(SYS_##name, ##__VA_ARGS__, 0, 0, 0, 0, 0, 0, 0)
#define KERNEL_WITH_SIX(number, a, b, c, d, e, f, ...)                                             \
    kernel_call(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))
