// Feeds the address oracle from a process that is single-stepped with ptrace.
#include "support/address_oracle.h"

#include "program/code.h"
#include "runtimes/runtimes.h"

#include <elf.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/uio.h>
#include <sys/user.h>
#include <sys/wait.h>
#include <unistd.h>

#define FREE_RUN_MICROSECONDS 3000
#define STACK_BYTES 1024

static bool function_at(void *space, uint64_t address, struct isa_function *function) {
    struct code code;
    if (!space_code(space, address, &code) || !code.is_function)
        return false;
    *function = (struct isa_function){code.start, code.end - code.start, code.bytes, code.identity,
                                      code.link_start};
    return true;
}

static size_t read_constant(void *space, uint64_t address, void *bytes, size_t size) {
    return space_read_constant(space, address, bytes, size) ? size : 0;
}

struct stop {
    uint64_t registers[ISA_REGISTERS], ip, stack_address, thread_pointer;
};

static bool read_stop(pid_t child, struct stop *stop) {
    struct user_regs_struct r;
    if (ptrace(PTRACE_GETREGSET, child, NT_PRSTATUS, &(struct iovec){&r, sizeof r}) != 0)
        return false;
#ifdef __x86_64__
    *stop = (struct stop){{r.rax, r.rbx, r.rcx, r.rdx, r.rsi, r.rdi, r.rbp, r.rsp, r.rip,
                           r.eflags, [16] = r.r8, r.r9, r.r10, r.r11, r.r12, r.r13, r.r14, r.r15},
                          r.rip,
                          r.rsp - 128,
                          r.fs_base};
#else
    *stop = (struct stop){{[31] = r.sp, r.pc}, r.pc, r.sp};
    for (unsigned i = 0; i < 31; i++)
        stop->registers[i] = r.regs[i];
#endif
    return true;
}

static size_t read_memory(pid_t child, uint64_t address, void *bytes, size_t size) {
    ssize_t got = process_vm_readv(child, &(struct iovec){bytes, size}, 1,
                                   &(struct iovec){(void *)address, size}, 1, 0);
    return got > 0 ? (size_t)got : 0;
}

static bool stopped_by(pid_t child, int signal) {
    int status;
    return waitpid(child, &status, 0) == child && WIFSTOPPED(status) && WSTOPSIG(status) == signal;
}

static bool step_burst(struct oracle *oracle, pid_t child, unsigned steps, struct space *space) {
    struct isa_code code = {space, function_at, read_constant};
    struct stop stop;
    oracle_skip(oracle);
    while (steps--) {
        uint8_t stack[STACK_BYTES], bytes[16] = {0};
        if (ptrace(PTRACE_SINGLESTEP, child, 0, 0) != 0 || !stopped_by(child, SIGTRAP) ||
            !read_stop(child, &stop) || !read_memory(child, stop.ip, bytes, sizeof bytes))
            return false;
        struct isa_sample sample = {stop.registers, stop.thread_pointer, stack, stop.stack_address,
                                    read_memory(child, stop.stack_address, stack, sizeof stack)};
        oracle_step(oracle, &code, &sample, bytes);
    }
    return true;
}

static bool run_freely(pid_t child) {
    if (ptrace(PTRACE_CONT, child, 0, 0) != 0)
        return false;
    usleep(FREE_RUN_MICROSECONDS);
    return kill(child, SIGSTOP) == 0 && stopped_by(child, SIGSTOP);
}

void oracle_trace(struct oracle *oracle, pid_t child, unsigned bursts, unsigned steps_per_burst) {
    struct catalog *catalog = catalog_create();
    struct program *program =
        program_create(&(struct program_options){catalog, .live = true, .runtimes = runtimes});
    while (bursts-- && run_freely(child) && program_load_process(program, child, 0) &&
           step_burst(oracle, child, steps_per_burst,
                      thread_space(program_thread(program, child, child, 0))))
        continue;
    program_destroy(program);
    catalog_destroy(catalog);
    // A child that has ended is reaped already, and its id may be another's.
    if (waitpid(child, NULL, WNOHANG) == 0) {
        kill(child, SIGKILL);
        waitpid(child, NULL, 0);
    }
}

pid_t oracle_fork(void) {
    pid_t child = fork();
    if (child == 0 && (ptrace(PTRACE_TRACEME, 0, 0, 0) != 0 || raise(SIGSTOP) != 0))
        _exit(1);
    return child <= 0 || stopped_by(child, SIGSTOP) ? child : -1;
}
