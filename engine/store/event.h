// The event: one row of an experiment, whatever its source. Every number here is part of the file
// format, so an enumeration only ever grows at its end, and its order means nothing: ask for a
// trait instead.
#pragma once

#include <stdbool.h>
#include <stdint.h>

// Ids in columns are rows of the catalog (catalog.h). An id column is unknown rather than 0.
enum column {
    COLUMN_KIND,      // enum event_kind; always known
    COLUMN_TSTAMP,    // ns since the experiment began
    COLUMN_THREAD,    // id in TABLE_THREADS
    COLUMN_SPACE,     // id in TABLE_SPACES
    COLUMN_CPUID,     //
    COLUMN_PERIOD,    // ns for a clock sample, else events or intervals stood for; unknown counts 1
    COLUMN_FLAGS,     // enum event_flag; unknown counts as none
    COLUMN_COUNTER,   // id in TABLE_COUNTERS: this event adds PERIOD to that counter
    COLUMN_PC,        // the instruction that accessed memory, else the sampled one
    COLUMN_STACK,     // id in TABLE_STACKS, whose leaf is the instruction at PC
    COLUMN_VADDR,     // for a wait, the lock
    COLUMN_PADDR,     //
    COLUMN_ORIGIN,    // enum origin; known with VADDR
    COLUMN_REASON,    // enum reason; known for a sample without VADDR
    COLUMN_ACCESS,    // enum access bits; 0 for an instruction that touches no memory
    COLUMN_SIZE,      // bytes accessed
    COLUMN_MAPPING,   // id in TABLE_MAPPINGS
    COLUMN_DATUM,     // id in TABLE_DATA
    COLUMN_BLOCK,     // id in TABLE_BLOCKS
    COLUMN_WEIGHT,    // latency in cycles; unknown and 0 count 1 in `mem`
    COLUMN_MEM_SRC,   // the kernel's perf_mem_data_src word
    COLUMN_LEVEL,     // enum memory_level
    COLUMN_OUTCOME,   // enum outcome bits
    COLUMN_PAGESIZE,  // bytes
    COLUMN_PAGE_NODE, // NUMA node of the page
    COLUMN_EVT_TIME,  // length of this slice of an interval, which starts at TSTAMP
    COLUMN_WAIT_TIME, // length of the interval up to this slice's end: EVT_TIME in the first slice
    COLUMN_WAIT_KIND, // enum wait_kind; known for a wait on a lock or a futex
    COLUMN_HOLDER,    // id in TABLE_THREADS: who held the lock, or ended the wait
    COLUMN_HOLDER_SEEN,     // enum holder_seen; known with HOLDER
    COLUMN_WAITER,          // id in TABLE_THREADS: whom a wake-up woke
    COLUMN_WAITER_STACK,    // id in TABLE_STACKS: where the thread that is woken or held up waits
    COLUMN_BLAME_STATE,     // enum blame_state: the state of a thread that is blamed
    COLUMN_THREADS_RUNNING, // how many of the recorded threads ran during a clock sample's period
    COLUMN_PATTERN,         // enum access_pattern
    COLUMN_STRIDE,          // bytes from this access to the instruction's next, up or down
    COLUMN_TURNS,           // that a strided loop has left
    COLUMN_SYSCALL,         // id in TABLE_SYSCALLS: the call that the thread is in, or a page fault
    COLUMN_KERNEL_LOCK,     // enum kernel_lock: the one that it waits for, takes or releases
    COLUMN_GOROUTINE,       // 1, 2, 3... within an address space
    COLUMN_COUNT
};

enum event_kind {
    KIND_CLOCK,      // a sample of CPU time; with a memory ACCESS, its PERIOD counts in `mem`
    KIND_MEMORY,     // a hardware or imported memory sample; WEIGHT * PERIOD counts in `mem`
    KIND_COUNTER,    // a sample of any other event
    KIND_READING,    // a counter read beside another's sample; not itself a sample
    KIND_WAIT,       // an interval inside a traced lock call
    KIND_BLOCKED,    // an interval asleep
    KIND_PREEMPTED,  // an interval runnable but off the CPU
    KIND_WAKE,       // THREAD wakes another. VADDR and WAIT_KIND are those of the wait
    KIND_BLAME,      // PERIOD ns of others' waiting, charged to THREAD and STACK. Likewise
    KIND_FAULT,      // PERIOD page faults, the last of them at VADDR
    KIND_CONTENTION, // PERIOD times that a kernel lock was found taken, the last of them at VADDR
    KIND_WATCH,      // a write that a watchpoint caught; it stands for PERIOD such writes
    KIND_COUNT
};

enum event_flag {
    FLAG_KERNEL = 1, // sampled in kernel mode
    FLAG_SPIN = 2,   // sampled in a spin loop
    // The interval counts as a wait: in `sync`, or in `idle` when it waits for work. Set on every
    // KIND_WAIT, and on a futex KIND_BLOCKED that no KIND_WAIT covers.
    FLAG_WAIT = 4,
    FLAG_ESTIMATED = 8,      // PERIOD is kernel time that could not be sampled
    FLAG_BROADCAST = 256,    // a wake-up by a call that wakes all who wait
    FLAG_POLLED = 512,       // a goroutine's wait, seen by polling; THREAD is a stand-in
    FLAG_OUTSIDE_MEM = 1024, // a sample of an access that is on another scale than `mem`
};

enum access {
    ACCESS_LOAD = 1,
    ACCESS_STORE = 2,
    ACCESS_ATOMIC = 4, // comes with LOAD, STORE or both
};

enum access_pattern { // how an instruction's address moves in its loop
    PATTERN_NO_LOOP,
    PATTERN_FIXED,
    PATTERN_SEQUENTIAL, // in even steps, of which the loop uses more than half
    PATTERN_STRIDED,
    PATTERN_CHASE,     // it is what the last turn loaded
    PATTERN_GATHERED,  // it is loaded or computed anew in each turn
    PATTERN_HASHED,    // it is made by a hash, a mask or a remainder, at a step that is not known
    PATTERN_SHORT_RUN, // sequential, but its loop is about to end
    PATTERN_COUNT
};

enum origin {
    ORIGIN_HARDWARE,
    ORIGIN_EXACT,
    ORIGIN_RECOMPUTED,
    ORIGIN_RESAMPLED,
    ORIGIN_IMPORTED, // a CSV row that does not say
    ORIGIN_LOCK,     // the argument of a lock call or a futex, or the word that a spin loop polls
    ORIGIN_COUNT
};

enum reason {
    REASON_NO_ACCESS,    // the instruction touches no memory
    REASON_KERNEL,       // sampled in kernel mode
    REASON_OVERWRITTEN,  // the instruction destroyed its own address register
    REASON_JUMP_TARGET,  // more than one instruction may have come before
    REASON_NO_CODE,      // the code, or an instruction boundary in it, could not be had
    REASON_THREAD_LOCAL, // the thread pointer could not be had
    REASON_UNSUPPORTED,  // a gather, another architecture, an instruction that is not modelled
    REASON_UNMAPPED,     // the derived address lies in no mapping
    REASON_NOT_SUPPLIED, // the source gave no address and no registers
    REASON_COUNT
};

enum memory_level {
    LEVEL_L1,
    LEVEL_FILL_BUFFER,
    LEVEL_L2,
    LEVEL_L3,
    LEVEL_L4,
    LEVEL_ANY_CACHE,
    LEVEL_RAM,
    LEVEL_PMEM,
    LEVEL_CXL,
    LEVEL_IO,
    LEVEL_UNCACHED,
    LEVEL_L1_MISS, // a store of which only this is known
    LEVEL_COUNT
};

enum outcome {
    OUTCOME_HITM = 1, // or a peer's cache, on Arm
    OUTCOME_REMOTE = 2,
    OUTCOME_TLB_MISS = 4,
    OUTCOME_HITM_UNTOLD = 8, // the processor would not have said
};

enum wait_kind {
    WAIT_MUTEX,
    WAIT_READ_LOCK,
    WAIT_WRITE_LOCK,
    WAIT_SPIN_LOCK,
    WAIT_SEMAPHORE,
    WAIT_BARRIER,
    WAIT_FUTEX, // seen only in the kernel, of no kind that can be told
    WAIT_CONDITION,
    WAIT_JOIN,
    WAIT_KIND_COUNT
};

enum holder_seen {
    SEEN_WAKING,    // it woke this very waiter
    SEEN_RELEASING, // it let go of the lock, or signalled, during the wait
    SEEN_OWNING,    // the lock named it as its owner, at one moment of the wait
    SEEN_COUNT
};

enum blame_state {
    BLAME_RUNNING,
    BLAME_SLEEPING,
    BLAME_QUEUING, // for a CPU: preempted, or woken and not yet running
    BLAME_STATE_COUNT
};

#define COLUMN_BIT(column) (UINT64_C(1) << (column))

enum kernel_lock {
    KERNEL_LOCK_OTHER,
    KERNEL_LOCK_ADDRESS_SPACE,
    KERNEL_LOCK_PAGE_POOL,
    KERNEL_LOCK_FILE_POSITION,
    KERNEL_LOCK_DESCRIPTOR_TABLE,
    KERNEL_LOCK_PIPE,
    KERNEL_LOCK_FUTEX_BUCKET,
    KERNEL_LOCK_FILE,
    KERNEL_LOCK_PATH,
    KERNEL_LOCK_SOCKET,
    KERNEL_LOCK_EPOLL,
    KERNEL_LOCK_SCHEDULER,
    KERNEL_LOCK_SIGNALS,
    KERNEL_LOCK_COUNT
};

struct event {
    uint64_t known; // a bit for each column
    uint64_t values[COLUMN_COUNT];
};

static inline void event_set(struct event *event, enum column column, uint64_t value) {
    event->values[column] = value;
    event->known |= COLUMN_BIT(column);
}

static inline void event_unset(struct event *event, enum column column) {
    event->known &= ~COLUMN_BIT(column);
}

// Sets an id column; the id 0 leaves it unknown.
static inline void event_set_id(struct event *event, enum column column, uint64_t id) {
    event_unset(event, column);
    if (id)
        event_set(event, column, id);
}

static inline bool event_has(const struct event *event, enum column column) {
    return event->known >> column & 1;
}

static inline uint64_t event_get(const struct event *event, enum column column, uint64_t fallback) {
    return event_has(event, column) ? event->values[column] : fallback;
}

static inline void event_add_flag(struct event *event, enum event_flag flag) {
    event_set(event, COLUMN_FLAGS, event_get(event, COLUMN_FLAGS, 0) | flag);
}

// What a value of an enumeration is called: `constant` in expressions, `label` in tables.
struct value_name {
    const char *constant, *label;
    unsigned traits; // enum kind_trait or enum wait_trait bits
};

extern const struct value_name kind_names[KIND_COUNT];
extern const struct value_name origin_names[ORIGIN_COUNT];
extern const struct value_name pattern_names[PATTERN_COUNT];
extern const struct value_name reason_names[REASON_COUNT];
extern const struct value_name level_names[LEVEL_COUNT];
extern const struct value_name wait_kind_names[WAIT_KIND_COUNT];
extern const struct value_name kernel_lock_names[KERNEL_LOCK_COUNT];
extern const struct value_name seen_names[SEEN_COUNT];
extern const struct value_name blame_state_names[BLAME_STATE_COUNT];

enum kind_trait {
    KINDS_SAMPLED = 1,  // counts in `samples`
    KINDS_IN_MEM = 2,   // a sample whose access counts in `mem`
    KINDS_INTERVAL = 4, // lasts for EVT_TIME
    KINDS_OFF_CPU = 8,  // an interval in which the thread does not run
};

enum wait_trait {
    WAITS_IN_SYNC = 1,  // for another thread to get out of the way: counts in `sync`
    WAITS_FOR_WORK = 2, // counts in `idle`; every wait kind has this or WAITS_IN_SYNC
    WAITS_ON_LOCK = 4,  // a sleep on a lock that some thread holds
    WAITS_IN_TURN = 8,  // sleepers are let through one after another, not all at once
};

// A set of the values of an enumeration has a bit for each.
typedef uint64_t value_set;
#define VALUE_BIT(value) (UINT64_C(1) << (value))

static inline bool kind_is(uint64_t kind, enum kind_trait trait) {
    return kind < KIND_COUNT && kind_names[kind].traits & trait;
}

static inline bool wait_kind_is(uint64_t kind, enum wait_trait trait) {
    return kind < WAIT_KIND_COUNT && wait_kind_names[kind].traits & trait;
}

value_set kinds_with(enum kind_trait trait);
value_set wait_kinds_with(enum wait_trait trait);

// "KIND IN (...)" and "WAIT_KIND IN (...)" for one trait. The text lasts as long as the process.
const char *kind_filter(enum kind_trait trait);
const char *wait_kind_filter(enum wait_trait trait);
