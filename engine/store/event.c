#include "store/event.h"

const struct value_name kind_names[KIND_COUNT] = {
    [KIND_CLOCK] = {"KIND_CLOCK", "clock sample"},
    [KIND_MEMORY] = {"KIND_MEMORY", "memory sample"},
    [KIND_COUNTER] = {"KIND_COUNTER", "counter sample"},
    [KIND_READING] = {"KIND_READING", "counter reading"},
    [KIND_WAIT] = {"KIND_WAIT", "wait"},
    [KIND_BLOCKED] = {"KIND_BLOCKED", "blocked"},
    [KIND_PREEMPTED] = {"KIND_PREEMPTED", "preempted"},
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

const struct value_name wait_kind_names[WAIT_KIND_COUNT] = {
    [WAIT_MUTEX] = {"WAIT_MUTEX", "mutex"},
    [WAIT_READ_LOCK] = {"WAIT_READ_LOCK", "read lock"},
    [WAIT_WRITE_LOCK] = {"WAIT_WRITE_LOCK", "write lock"},
    [WAIT_SPIN_LOCK] = {"WAIT_SPIN_LOCK", "spin lock"},
    [WAIT_SEMAPHORE] = {"WAIT_SEMAPHORE", "semaphore"},
    [WAIT_BARRIER] = {"WAIT_BARRIER", "barrier"},
    [WAIT_FUTEX] = {"WAIT_FUTEX", "futex"},
    [WAIT_CONDITION] = {"WAIT_CONDITION", "condition"},
    [WAIT_JOIN] = {"WAIT_JOIN", "join"},
};
