#include "store/event.h"

#include "base/recovery.h"
#include "base/text.h"

#include <pthread.h>

_Static_assert(COLUMN_COUNT <= 64 && KIND_COUNT <= 64 && WAIT_KIND_COUNT <= 64, "a bit for each");

const struct value_name kind_names[KIND_COUNT] = {
    [KIND_CLOCK] = {"KIND_CLOCK", "clock sample", KINDS_SAMPLED | KINDS_IN_MEM},
    [KIND_MEMORY] = {"KIND_MEMORY", "memory sample", KINDS_SAMPLED | KINDS_IN_MEM},
    [KIND_COUNTER] = {"KIND_COUNTER", "counter sample", KINDS_SAMPLED},
    [KIND_READING] = {"KIND_READING", "counter reading"},
    [KIND_WAIT] = {"KIND_WAIT", "wait", KINDS_INTERVAL},
    [KIND_BLOCKED] = {"KIND_BLOCKED", "blocked", KINDS_INTERVAL | KINDS_OFF_CPU},
    [KIND_PREEMPTED] = {"KIND_PREEMPTED", "preempted", KINDS_INTERVAL | KINDS_OFF_CPU},
    [KIND_WAKE] = {"KIND_WAKE", "wake-up"},
    [KIND_BLAME] = {"KIND_BLAME", "blame"},
    [KIND_FAULT] = {"KIND_FAULT", "page fault"},
    [KIND_CONTENTION] = {"KIND_CONTENTION", "kernel lock contention"},
    [KIND_WATCH] = {"KIND_WATCH", "watched write"},
};

const struct value_name pattern_names[PATTERN_COUNT] = {
    [PATTERN_NO_LOOP] = {"PATTERN_NO_LOOP", "in no loop"},
    [PATTERN_FIXED] = {"PATTERN_FIXED", "one address"},
    [PATTERN_SEQUENTIAL] = {"PATTERN_SEQUENTIAL", "sequential"},
    [PATTERN_STRIDED] = {"PATTERN_STRIDED", "strided"},
    [PATTERN_CHASE] = {"PATTERN_CHASE", "chasing pointers"},
    [PATTERN_GATHERED] = {"PATTERN_GATHERED", "gathered"},
    [PATTERN_HASHED] = {"PATTERN_HASHED", "gathered by hash"},
    [PATTERN_SHORT_RUN] = {"PATTERN_SHORT_RUN", "a short run"},
};

const struct value_name origin_names[ORIGIN_COUNT] = {
    [ORIGIN_HARDWARE] = {"ORIGIN_HARDWARE", "HARDWARE"},
    [ORIGIN_EXACT] = {"ORIGIN_EXACT", "EXACT"},
    [ORIGIN_RECOMPUTED] = {"ORIGIN_RECOMPUTED", "RECOMPUTED"},
    [ORIGIN_RESAMPLED] = {"ORIGIN_RESAMPLED", "RESAMPLED"},
    [ORIGIN_IMPORTED] = {"ORIGIN_IMPORTED", "IMPORTED"},
    [ORIGIN_LOCK] = {"ORIGIN_LOCK", "LOCK"},
};

const struct value_name reason_names[REASON_COUNT] = {
    [REASON_NO_ACCESS] = {"REASON_NO_ACCESS", "no memory access"},
    [REASON_KERNEL] = {"REASON_KERNEL", "in the kernel"},
    [REASON_OVERWRITTEN] = {"REASON_OVERWRITTEN", "address register overwritten"},
    [REASON_JUMP_TARGET] = {"REASON_JUMP_TARGET", "at a jump target"},
    [REASON_NO_CODE] = {"REASON_NO_CODE", "code not readable"},
    [REASON_THREAD_LOCAL] = {"REASON_THREAD_LOCAL", "thread pointer unknown"},
    [REASON_UNSUPPORTED] = {"REASON_UNSUPPORTED", "instruction not supported"},
    [REASON_UNMAPPED] = {"REASON_UNMAPPED", "address in no mapping"},
    [REASON_NOT_SUPPLIED] = {"REASON_NOT_SUPPLIED", "not supplied by the source"},
};

const struct value_name level_names[LEVEL_COUNT] = {
    [LEVEL_L1] = {"LEVEL_L1", "L1"},
    [LEVEL_FILL_BUFFER] = {"LEVEL_FILL_BUFFER", "fill buffer"},
    [LEVEL_L2] = {"LEVEL_L2", "L2"},
    [LEVEL_L3] = {"LEVEL_L3", "L3"},
    [LEVEL_L4] = {"LEVEL_L4", "L4"},
    [LEVEL_ANY_CACHE] = {"LEVEL_ANY_CACHE", "some cache"},
    [LEVEL_RAM] = {"LEVEL_RAM", "RAM"},
    [LEVEL_PMEM] = {"LEVEL_PMEM", "persistent memory"},
    [LEVEL_CXL] = {"LEVEL_CXL", "CXL"},
    [LEVEL_IO] = {"LEVEL_IO", "I/O"},
    [LEVEL_UNCACHED] = {"LEVEL_UNCACHED", "uncached"},
    [LEVEL_L1_MISS] = {"LEVEL_L1_MISS", "L1 miss"},
};

const struct value_name kernel_lock_names[KERNEL_LOCK_COUNT] = {
    [KERNEL_LOCK_OTHER] = {"KERNEL_LOCK_OTHER", "something else"},
    [KERNEL_LOCK_ADDRESS_SPACE] = {"KERNEL_LOCK_ADDRESS_SPACE", "this process's address space"},
    [KERNEL_LOCK_PAGE_POOL] = {"KERNEL_LOCK_PAGE_POOL", "the free pages"},
    [KERNEL_LOCK_FILE_POSITION] = {"KERNEL_LOCK_FILE_POSITION", "one descriptor's position"},
    [KERNEL_LOCK_DESCRIPTOR_TABLE] = {"KERNEL_LOCK_DESCRIPTOR_TABLE", "the descriptor table"},
    [KERNEL_LOCK_PIPE] = {"KERNEL_LOCK_PIPE", "a pipe"},
    [KERNEL_LOCK_FUTEX_BUCKET] = {"KERNEL_LOCK_FUTEX_BUCKET", "a futex bucket"},
    [KERNEL_LOCK_FILE] = {"KERNEL_LOCK_FILE", "a file's contents"},
    [KERNEL_LOCK_PATH] = {"KERNEL_LOCK_PATH", "a path or a folder"},
    [KERNEL_LOCK_SOCKET] = {"KERNEL_LOCK_SOCKET", "a socket"},
    [KERNEL_LOCK_EPOLL] = {"KERNEL_LOCK_EPOLL", "an epoll set"},
    [KERNEL_LOCK_SCHEDULER] = {"KERNEL_LOCK_SCHEDULER", "a CPU's run queue"},
    [KERNEL_LOCK_SIGNALS] = {"KERNEL_LOCK_SIGNALS", "this process's signals"},
};

#define HELD_LOCK (WAITS_IN_SYNC | WAITS_ON_LOCK | WAITS_IN_TURN)

const struct value_name wait_kind_names[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = {"WAIT_MUTEX", "mutex", HELD_LOCK},
    [WAIT_READ_LOCK] = {"WAIT_READ_LOCK", "read lock", HELD_LOCK},
    [WAIT_WRITE_LOCK] = {"WAIT_WRITE_LOCK", "write lock", HELD_LOCK},
    [WAIT_SPIN_LOCK] = {"WAIT_SPIN_LOCK", "spin lock", WAITS_IN_SYNC},
    [WAIT_SEMAPHORE] = {"WAIT_SEMAPHORE", "semaphore", WAITS_IN_SYNC | WAITS_IN_TURN},
    [WAIT_BARRIER] = {"WAIT_BARRIER", "barrier", WAITS_IN_SYNC},
    [WAIT_FUTEX] = {"WAIT_FUTEX", "futex", WAITS_IN_SYNC | WAITS_IN_TURN},
    [WAIT_CONDITION] = {"WAIT_CONDITION", "condition", WAITS_FOR_WORK},
    [WAIT_JOIN] = {"WAIT_JOIN", "join", WAITS_FOR_WORK},
};

const struct value_name seen_names[SEEN_COUNT] = {
    [SEEN_WAKING] = {"SEEN_WAKING", "woke the waiter"},
    [SEEN_RELEASING] = {"SEEN_RELEASING", "released the lock"},
    [SEEN_OWNING] = {"SEEN_OWNING", "owned the lock"},
};

const struct value_name blame_state_names[BLAME_STATE_COUNT] = {
    [BLAME_RUNNING] = {"BLAME_RUNNING", "running"},
    [BLAME_SLEEPING] = {"BLAME_SLEEPING", "asleep"},
    [BLAME_QUEUING] = {"BLAME_QUEUING", "waiting for a CPU"},
};

static value_set values_with(const struct value_name *names, size_t count, unsigned trait) {
    value_set set = 0;
    for (size_t value = 0; value < count; value++)
        if (names[value].traits & trait)
            set |= VALUE_BIT(value);
    return set;
}

value_set kinds_with(enum kind_trait trait) {
    return values_with(kind_names, KIND_COUNT, trait);
}

value_set wait_kinds_with(enum wait_trait trait) {
    return values_with(wait_kind_names, WAIT_KIND_COUNT, trait);
}

enum {
    TRAITS_LIMIT = 16
};

static char *kind_filters[TRAITS_LIMIT], *wait_kind_filters[TRAITS_LIMIT];

static char *filter_of(const char *token, const struct value_name *names, value_set set) {
    struct text filter = {0};
    for (value_set rest = set; rest; rest &= rest - 1) {
        if (rest == set)
            text_format(&filter, "%s IN (", token);
        text_format(&filter, "%s%s", names[__builtin_ctzll(rest)].constant,
                    rest & (rest - 1) ? "," : ")");
    }
    return set ? text_take(&filter) : NULL;
}

// Not by pthread_once(), which would wait for ever after memory had once run out in it.
static void write_filters(void) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static int bit;
    recoverable_lock(&lock);
    for (; bit < TRAITS_LIMIT; bit++) {
        kind_filters[bit] = filter_of("KIND", kind_names, kinds_with(1 << bit));
        wait_kind_filters[bit] = filter_of("WAIT_KIND", wait_kind_names, wait_kinds_with(1 << bit));
    }
    recoverable_unlock(&lock);
}

const char *kind_filter(enum kind_trait trait) {
    write_filters();
    return kind_filters[__builtin_ctz(trait)];
}

const char *wait_kind_filter(enum wait_trait trait) {
    write_filters();
    return wait_kind_filters[__builtin_ctz(trait)];
}
