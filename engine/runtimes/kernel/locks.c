// A lock is named by the functions that take it. Their names change little between releases, and a
// lock whose taker is not listed is still found, as KERNEL_LOCK_OTHER.
#include "runtimes/kernel/locks.h"

#include "base/text.h"
#include "program/runtime.h"

#include <string.h>

enum {
    CALLERS_READ = 3, // beyond them, a frame says what the thread does and not which lock it takes
};

static const struct {
    const char *const *takers; // parts of their names
    struct kernel_lock_words words;
} locks[KERNEL_LOCK_COUNT] = {
    [KERNEL_LOCK_OTHER] = {NAMES(NULL),
                           {"The kernel's stack below shows what it guards.",
                            "Make the call less often, or have fewer threads make it at once."}},
    [KERNEL_LOCK_ADDRESS_SPACE] =
        {NAMES("mmap", "munmap", "mremap", "mprotect", "madvise", "sys_brk", "mlock", "vma",
               "user_addr_fault", "do_page_fault", "pte_", "pmd_", "zap_", "anonymous_page",
               "finish_fault", "user_pages", "remote_vm"),
         {"Mapping, unmapping and protecting memory take it, and so may page faults.",
          "Map memory once and use it again, and change its protection less often. Processes, "
          "unlike threads, have a lock each."}},
    [KERNEL_LOCK_PAGE_POOL] = {NAMES("rmqueue", "free_pcppages", "free_one_page", "lruvec", "_lru",
                                     "page_from_freelist", "free_unref", "free_frozen", "partial",
                                     "slab"),
                               {"Every process that gains or frees pages takes it.",
                                "Keep memory and use it again, or take it in huge pages."}},
    [KERNEL_LOCK_FILE_POSITION] =
        {NAMES("fdget_pos", "f_unlock_pos"),
         {"Every read, write and lseek on the descriptor holds it for the whole call.",
          "Open the file once in each thread (dup shares the position), or use pread and pwrite, "
          "which need no position."}},
    [KERNEL_LOCK_DESCRIPTOR_TABLE] =
        {NAMES("alloc_fd", "unused_fd", "close_fd", "pick_file", "fd_install", "do_dup2", "sys_dup",
               "expand_f", "dup_fd", "close_on_exec"),
         {"Every open, close, dup, socket and accept in the process takes it.",
          "Keep descriptors open and use them again. Processes, unlike threads, have a table "
          "each."}},
    [KERNEL_LOCK_PIPE] = {NAMES("pipe_"),
                          {"Every read and write of the pipe holds it while it copies.",
                           "Move more with each call, or give each thread a pipe of its own. "
                           "Between threads, a queue in memory needs no kernel."}},
    [KERNEL_LOCK_FUTEX_BUCKET] =
        {NAMES("futex"),
         {"Every sleep on a mutex or a condition takes it, and every wake-up.",
          "Many threads sleep and wake on one word. Take that lock less often or split it, and "
          "wake only threads that have work."}},
    [KERNEL_LOCK_FILE] =
        {NAMES("write_iter", "buffered_write", "dio_write", "read_iter", "ilock", "inode_lock",
               "truncate", "fallocate", "filemap_", "page_cache", "flock", "posix_lock"),
         {"Writes to one file take turns, through whichever descriptor.",
          "Give each thread a file of its own, or let one thread write large blocks for all."}},
    [KERNEL_LOCK_PATH] =
        {NAMES("lockref", "dput", "dget", "d_alloc", "d_lookup", "dentry", "lookup_", "path_openat",
               "filename_", "unlink", "rename", "kernfs_"),
         {"Looking a name up takes its entry's, and making or removing one takes its folder's.",
          "Open files once and keep them open, and spread new files over several folders."}},
    [KERNEL_LOCK_SOCKET] =
        {NAMES("lock_sock", "release_sock", "unix_", "tcp_", "udp_", "inet_", "skb_", "sock_"),
         {"Sends, receives and accepts on one socket take turns.",
          "Give each thread a socket of its own; SO_REUSEPORT lets them share a port."}},
    [KERNEL_LOCK_EPOLL] = {NAMES("epoll", "ep_poll", "ep_send_events", "ep_insert", "ep_modify",
                                 "ep_remove"),
                           {"Every wait on the set takes it, and every change to it.",
                            "Give each thread an epoll set of its own."}},
    [KERNEL_LOCK_SCHEDULER] =
        {NAMES("rq_lock", "try_to_wake_up", "ttwu_", "__schedule", "_balance"),
         {"Every wake-up and switch of threads on a CPU takes it.",
          "Wake threads less often: pass work in batches, and run no more threads than CPUs."}},
    [KERNEL_LOCK_SIGNALS] =
        {NAMES("sighand", "signal", "sigaction", "sigprocmask", "set_current_blocked", "cputime"),
         {"Sending, blocking and handling signals take it, for all threads of the process.",
          "Change signal masks and handlers once. swapcontext and sigsetjmp change the mask on "
          "every call."}},
};

static bool has_part(const char *function, const char *const *parts) {
    while (*parts && !strstr(function, *parts))
        parts++;
    return *parts;
}

static enum lock_stage stage_of(const char *function) {
    if (has_part(function,
                 NAMES("_lock_slowpath", "spin_on_owner", "osq_", "rwsem_down_", "optimistic_spin",
                       "rt_mutex_slowlock", "percpu_rwsem_wait", "contention_begin")) ||
        STARTS_WITH_ANY(function, "__mutex_lock", "__vma_start_write") ||
        !strcmp(function, "__lock_sock"))
        return STAGE_WAITING;
    // With interrupts off, an unlock draws the samples of all the work that the lock guarded.
    if (STARTS_WITH_ANY(function, "_raw_spin_lock", "_raw_read_lock", "_raw_write_lock",
                        "mutex_lock", "mutex_unlock", "__mutex_unlock", "down_read", "down_write",
                        "up_read", "up_write"))
        return STAGE_TAKING;
    return STAGE_NO_LOCK;
}

// What lies inside a wait: the scheduler for a sleep, the hypervisor for a spin, and tracing.
static bool may_serve_a_wait(const char *function) {
    return STARTS_WITH_ANY(function, "__schedule", "schedule", "rt_mutex_schedule", "kvm_wait",
                           "pv_", "__pv_", "__raw_callee_save", "native_safe_halt", "__kvm_vcpu_is",
                           "perf_trace_", "__traceiter_");
}

static enum kernel_lock taken_by(const char *const *callers, size_t count) {
    for (size_t i = 0; i < count && i < CALLERS_READ; i++)
        for (enum kernel_lock lock = 0; lock < KERNEL_LOCK_COUNT; lock++)
            if (has_part(callers[i], locks[lock].takers))
                return lock;
    return KERNEL_LOCK_OTHER;
}

struct kernel_lock_use kernel_lock_use_of(const char *const *functions, size_t count) {
    struct kernel_lock_use use = {STAGE_NO_LOCK};
    size_t at = 0;
    while (at < count && !stage_of(functions[at]) && may_serve_a_wait(functions[at]))
        at++;
    for (; at < count && stage_of(functions[at]); at++)
        use.stage = use.stage == STAGE_WAITING ? use.stage : stage_of(functions[at]);
    use.lock = taken_by(functions + at, count - at);
    // read and write drop the position's lock themselves, and take no other.
    if (at < count && STARTS_WITH_ANY(functions[at], "ksys_read", "ksys_write", "ksys_lseek") &&
        starts_with(functions[0], "mutex_unlock"))
        use.lock = KERNEL_LOCK_FILE_POSITION;
    return use;
}

enum kernel_lock lock_slept_on_in(const char *call) {
    if (is_among(call, " pwrite64 pwritev pwritev2 fallocate ftruncate "))
        return KERNEL_LOCK_FILE;
    if (is_among(call, " rename renameat renameat2 link linkat symlink symlinkat unlink unlinkat "
                       "mkdir mkdirat rmdir creat "))
        return KERNEL_LOCK_PATH;
    return KERNEL_LOCK_COUNT;
}

const struct kernel_lock_words *kernel_lock_words(enum kernel_lock lock) {
    return &locks[lock].words;
}
