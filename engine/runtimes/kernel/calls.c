#include "runtimes/kernel/calls.h"

#include "base/text.h"

#include <asm/unistd.h>
#include <errno.h>
#include <string.h>
#include <strings.h>

static const char *const names_by_number[] = {
#include "engine/runtimes/kernel/call_names.h"
};

// These are newer than many a distribution's headers, and have one number everywhere.
static const struct {
    unsigned number;
    const char *name;
} recent_calls[] = {
    {441, "epoll_pwait2"}, {449, "futex_waitv"},   {454, "futex_wake"},
    {455, "futex_wait"},   {456, "futex_requeue"},
};

const char *call_of_number(uint64_t number) {
    for (size_t i = 0; i < COUNT_OF(recent_calls); i++)
        if (recent_calls[i].number == number)
            return recent_calls[i].name;
    return number < COUNT_OF(names_by_number) ? names_by_number[number] : NULL;
}

static const char *known_call(const char *name, size_t length) {
    for (size_t number = 0; number < COUNT_OF(names_by_number); number++) {
        const char *known = names_by_number[number];
        if (known && strlen(known) == length && !strncasecmp(known, name, length))
            return known;
    }
    return NULL;
}

// A call's own function often leaves by a jump, and so is missing from the stack.
static const struct {
    const char *function, *call;
} served_calls[] = {
    {"do_futex", "futex"},
    {"ksys_mmap_pgoff", "mmap"},
    {"__vm_munmap", "munmap"},
    {"exc_page_fault", PAGE_FAULT},
    {"asm_exc_page_fault", PAGE_FAULT},
    {"page_fault", PAGE_FAULT},
    {"el0_da", PAGE_FAULT},
    {"el0_ia", PAGE_FAULT},
    {"do_syscall_64", UNKNOWN_CALL},
    {"entry_SYSCALL_64_after_hwframe", UNKNOWN_CALL},
    {"el0_svc", UNKNOWN_CALL},
};

const char *call_of_kernel_function(const char *function) {
    for (size_t i = 0; i < COUNT_OF(served_calls); i++)
        if (!strcmp(function, served_calls[i].function))
            return served_calls[i].call;
    if (!STARTS_WITH_ANY(function, "__x64_sys_", "__arm64_sys_", "__se_sys_", "__do_sys_", "ksys_"))
        return NULL;
    const char *name = strstr(function, "sys_") + strlen("sys_");
    if (is_among(name, " newstat newlstat newfstat newuname "))
        return name + strlen("new");
    if (!strcmp(name, "sendfile64"))
        return "sendfile";
    return starts_with(function, "ksys_") ? known_call(name, strlen(name)) : name;
}

const char *call_of_wrapper(const char *function) {
    static const char *const prefixes[] = {"__GI_", "__libc_", "syscall.", "runtime."};
    for (size_t i = 0; i < COUNT_OF(prefixes); i++)
        function += starts_with(function, prefixes[i]) ? strlen(prefixes[i]) : 0;
    function += strspn(function, "_");
    const char *suffix = strstr(function, "_nocancel");
    return known_call(function, suffix ? (size_t)(suffix - function) : strlen(function));
}

bool call_yields(const char *call) {
    return !strcmp(call, "sched_yield");
}

bool call_found_nothing(const char *call, int64_t result) {
    if (starts_with(call, "futex")) // there EAGAIN means that the word has changed
        return result == -ETIMEDOUT;
    return result == -EAGAIN ||
           (!result && is_among(call, " poll ppoll select pselect6 epoll_wait epoll_pwait "
                                      "epoll_pwait2 wait4 io_getevents io_pgetevents "));
}

const char paging_calls[] = " " PAGE_FAULT " mmap munmap mremap mprotect madvise brk ";
const char sending_calls[] = " write writev sendto sendmsg sendmmsg ";
const char receiving_calls[] = " read readv recvfrom recvmsg recvmmsg ";

static const struct {
    const char *calls, *advice;
} advice_by_call[] = {
    {" read pread64 readv preadv preadv2 ",
     "If each call reads little, read large blocks into a buffer, or map the file. If each reads "
     "much, the time goes to copying: read the data once and keep it, or map it."},
    {" write pwrite64 writev pwritev pwritev2 ",
     "If each call writes little, gather the pieces in a buffer and flush it less often, or pass "
     "them all to one writev. If each writes much, the time goes to copying: write less, or use "
     "sendfile or splice."},
    {" sendto sendmsg recvfrom recvmsg ",
     "Move more with each call: join small messages, or use sendmmsg and recvmmsg."},
    {" stat lstat fstat newfstatat statx access faccessat faccessat2 readlink readlinkat getcwd "
     "getdents64 ",
     "Ask once and keep the answer. Where paths are long, open the folder once, and look up names "
     "from there."},
    {" open openat openat2 close dup dup2 dup3 socket connect accept accept4 pipe pipe2 ",
     "Keep files and connections open, and use them again."},
    {" clone clone3 fork vfork execve exit exit_group ",
     "Keep threads or processes in a pool. To start a program, posix_spawn copies less than fork."},
    {" futex futex_wait futex_waitv futex_wake futex_requeue ",
     "Threads hand over to each other too often. Pass work in batches, and wake a thread only if "
     "it sleeps."},
    {" poll ppoll select pselect6 ", "These look at every descriptor on each call. With many "
                                     "descriptors use epoll; with few, do more between calls."},
    {" epoll_wait epoll_pwait epoll_pwait2 epoll_ctl ",
     "Take more events with each call, and register each descriptor once."},
    {" nanosleep clock_nanosleep ",
     "The sleeps are so short that they cost more than they save. Sleep until there is work, on a "
     "condition variable or a descriptor."},
    {" clock_gettime gettimeofday getrusage times ",
     "Read the clock less often. CLOCK_MONOTONIC needs no system call where the kernel's clock "
     "source allows; the CPU-time clocks always do."},
    {" getpid getppid gettid getuid geteuid getgid uname sysinfo sched_getaffinity ",
     "Ask once and keep the answer."},
    {" getrandom ", "Take a seed once and run a generator in the program, or fetch large blocks."},
    {" fsync fdatasync msync sync_file_range ", "Let one call cover several writes."},
    {" lseek ", "Give the position to pread or pwrite, or keep track of it in the program."},
};

const char *advice_for_call(const char *call) {
    for (size_t i = 0; i < COUNT_OF(advice_by_call); i++)
        if (is_among(call, advice_by_call[i].calls))
            return advice_by_call[i].advice;
    return "Make fewer calls: do more in each, or keep what it returns.";
}
