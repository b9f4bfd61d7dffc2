// For an emulator: interrupts itself and writes, for each sample, 33 registers and its stack.
// Every second sample is taken inside the signal handler.
#include <signal.h>
#include <stdint.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <ucontext.h>
#include <unistd.h>

#define APART __attribute__((noipa))

enum {
    SAMPLES = 60,
    COPY_LIMIT = 16384,
    HAS_RESTORER = 0x04000000,
};

extern void *__libc_stack_end;
static volatile int taken;

// The same code as the kernel's, which an emulator keeps outside any file.
void restore(void);
__asm__(".text\n nop\nrestore:\n mov x8, #139\n svc #0");

static void write_sample(const mcontext_t *context) {
    static struct {
        uint64_t registers[33], size;
        char stack[COPY_LIMIT];
    } sample;
    // By place and not by name, so that any machine can lint this: x0 to x30, sp, pc.
    memcpy(sample.registers, (const uint64_t *)context + 1, sizeof sample.registers);
    uint64_t stack_pointer = sample.registers[31];
    sample.size = (uintptr_t)__libc_stack_end - stack_pointer;
    if (sample.size > COPY_LIMIT)
        _exit(1);
    memcpy(sample.stack, (void *)stack_pointer, sample.size);
    if (write(1, &sample, sizeof sample) != sizeof sample)
        _exit(1);
}

APART void handler(int number, siginfo_t *info, void *interrupted) {
    ucontext_t here;
    getcontext(&here);
    write_sample(taken++ % 2 ? &here.uc_mcontext : &((ucontext_t *)interrupted)->uc_mcontext);
    if (taken == SAMPLES)
        _exit(0);
}

APART long leaf(long value) {
    return value * 3;
}

APART long middle(long value) {
    volatile long padding[40] = {value};
    return leaf(value) + leaf(padding[0]);
}

APART void outer(void) {
    setitimer(ITIMER_REAL, &(struct itimerval){{0, 2000}, {0, 2000}}, NULL);
    for (long value = 0;; value++)
        middle(value);
}

int main(void) {
    uintptr_t action[] = {(uintptr_t)handler, SA_SIGINFO | SA_RESTART | HAS_RESTORER,
                          (uintptr_t)restore, 0};
    syscall(SYS_rt_sigaction, SIGALRM, action, NULL, sizeof(uint64_t));
    outer();
}
