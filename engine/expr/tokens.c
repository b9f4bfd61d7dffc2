#include "expr/tokens.h"

#include "base/map.h"

#include <strings.h>

enum {
    UID_STEP = 10000000 // above any id that Linux gives
};

static const struct value_name access_kind_names[ACCESS_KIND_COUNT] = {
    {"ACCESS_NONE", "none"},     {"ACCESS_LOAD", "load"},
    {"ACCESS_STORE", "store"},   {"ACCESS_LOAD_STORE", "load+store"},
    {"ACCESS_ATOMIC", "atomic"}, {"ACCESS_SPIN", "spin"},
};

#define TOKEN(name, meaning, column, description, ...)                                             \
    [TOKEN_##name] = {#name, description, MEANS_##meaning, COLUMN_##column, __VA_ARGS__}
#define ROW(name, column, rows, description)                                                       \
    TOKEN(name, ROW, column, description, .table = TABLE_##rows)
#define SET(name, rows, description) TOKEN(name, SET, STACK, description, .table = TABLE_##rows)
#define NAMED(name, column, list, description)                                                     \
    TOKEN(name, CONSTANT, column, description, .names = list, .name_count = COUNT_OF(list))
#define COLUMN_NONE COLUMN_COUNT

const struct token tokens[TOKEN_COUNT] = {
    TOKEN(VADDR, VIRTUAL, VADDR, "virtual data address; for a wait, the lock's"),
    TOKEN(PADDR, PHYSICAL, PADDR, "physical data address"),
    TOKEN(CPUID, NUMBER, CPUID, "logical CPU"),
    TOKEN(HW_CORE, NUMBER, CPUID, "the CPU's core on the recording machine"),
    TOKEN(HW_SOCKET, NUMBER, CPUID, "the CPU's socket"),
    TOKEN(HW_NODE, NUMBER, CPUID, "the CPU's NUMA node"),
    TOKEN(PID, NUMBER, THREAD, "process id"),
    TOKEN(TID, NUMBER, THREAD, "the kernel's thread id", .alias = "LWPID"),
    TOKEN(THRID, NUMBER, THREAD, "1, 2, 3... in order of creation within a process"),
    TOKEN(THREAD_UID, NUMBER, THREAD, "TID, made unique across all the files loaded"),
    TOKEN(PROCESS_UID, NUMBER, THREAD, "PID, made unique across all the files loaded"),
    TOKEN(ASID, ROW, SPACE, "address space; new at fork and at exec", .table = TABLE_SPACES),
    TOKEN(TSTAMP, NUMBER, TSTAMP, "ns since the experiment began"),
    TOKEN(ATSTAMP, NUMBER, TSTAMP, "the raw clock, ns"),
    TOKEN(EVT_TIME, DURATION, EVT_TIME, "length of this slice of an interval, ns"),
    TOKEN(PERIOD, NUMBER, PERIOD, "what a sample stands for: ns, or a number of events"),
    TOKEN(EXPID, EXPERIMENT, NONE, "1, 2, 3... for the files loaded"),
    TOKEN(PC, CODE, PC, "the instruction that accessed memory, else the sampled one",
          .alias = "VIRTPC"),
    ROW(LEAF, STACK, FUNCTIONS, "the function at PC; the innermost where code is inlined"),
    ROW(SYMBOL, STACK, FUNCTIONS, "the outermost function at PC, which is never an inlined one"),
    ROW(MODULE, STACK, MODULES, "the executable or library at PC"),
    ROW(SOURCE_LINE, STACK, LINES, "the source line at PC"),
    ROW(INSTRUCTION, STACK, INSTRUCTIONS, "the instruction at PC, wherever its module was loaded"),
    ROW(STACK_ID, STACK, STACKS, "the whole call stack"),
    SET(STACK, FUNCTIONS, "the call stack as a set of functions"),
    SET(STACKL, LINES, "the call stack as a set of source lines"),
    SET(STACKI, INSTRUCTIONS, "the call stack as a set of instructions"),
    TOKEN(IS_LOAD, TRUTH, ACCESS, "the access reads"),
    TOKEN(IS_STORE, TRUTH, ACCESS, "the access writes"),
    TOKEN(IS_ATOMIC, TRUTH, ACCESS, "the access is atomic or locked"),
    TOKEN(SIZE, BYTES, SIZE, "bytes accessed"),
    NAMED(ACCESS_KIND, ACCESS, access_kind_names, "the sort of access"),
    NAMED(LOOP_PATTERN, PATTERN, pattern_names,
          "how the address moves from one turn of its loop to the next"),
    TOKEN(LOOP_STRIDE, BYTES, STRIDE, "bytes from this access to the instruction's next"),
    TOKEN(LOOP_TURNS, NUMBER, TURNS, "turns that a strided loop has left"),
    TOKEN(WEIGHT, NUMBER, WEIGHT, "latency in cycles", .alias = "MEM_LAT"),
    TOKEN(MEM_SRC, BITS, MEM_SRC, "the kernel's perf_mem_data_src word"),
    NAMED(MEM_LEVEL, LEVEL, level_names, "where the data was found"),
    TOKEN(IS_HITM, TRUTH, OUTCOME, "the line was modified in another core's cache"),
    TOKEN(IS_REMOTE, TRUTH, OUTCOME, "the data came from another node"),
    TOKEN(IS_TLB_MISS, TRUTH, OUTCOME, "the access missed the TLB"),
    TOKEN(IS_OUTSIDE_MEM, TRUTH, FLAGS,
          "the sample is on another scale than mem, and adds nothing to it"),
    TOKEN(EA_PAGESIZE, BYTES, PAGESIZE, "size of the data's page"),
    TOKEN(EA_LGRP, NUMBER, PAGE_NODE, "NUMA node of the data's page"),
    ROW(DOBJ, DATUM, VARIABLES, "the global, static or thread-local variable at VADDR"),
    ROW(REGION, DATUM, REGIONS, "the heap, stack, file or other region at VADDR"),
    ROW(DATA_TYPE, DATUM, TYPES, "the type of the variable or heap block at VADDR"),
    ROW(DATA_FIELD, DATUM, FIELDS, "the field at VADDR"),
    ROW(ALLOC_SITE, DATUM, SITES, "the call that allocated the heap block at VADDR"),
    ROW(BLOCK, BLOCK, BLOCKS, "the one variable or heap block at VADDR"),
    ROW(MAPPING, MAPPING, MAPPINGS, "the mapping at VADDR"),
    TOKEN(BACKING, NUMBER, SPACE, "the memory: ASID when private, one number for each shared file"),
    TOKEN(BACKING_ADDR, BITS, VADDR, "the place in BACKING: VADDR, or the offset in a shared file"),
    TOKEN(SOBJ, VIRTUAL, VADDR, "lock address: VADDR of a wait, an atomic access or a spin"),
    NAMED(KIND, KIND, kind_names, "the sort of event"),
    NAMED(ORIGIN, ORIGIN, origin_names, "how VADDR was obtained"),
    NAMED(REASON, REASON, reason_names, "why a sample has no VADDR"),
    ROW(COUNTER, COUNTER, COUNTERS, "the counter that PERIOD adds to"),
    TOKEN(IS_KERNEL, TRUTH, FLAGS, "sampled in kernel mode"),
    TOKEN(IS_SPIN, TRUTH, FLAGS, "sampled in a spin loop"),
    TOKEN(IS_WAIT, TRUTH, FLAGS, "the interval counts as a wait"),
    TOKEN(IS_ESTIMATED, TRUTH, FLAGS, "the sample stands for kernel time that was not sampled"),
    ROW(SYSCALL_ID, SYSCALL, SYSCALLS, "the system call that the thread is in, or a page fault"),
    NAMED(KERNEL_LOCK, KERNEL_LOCK, kernel_lock_names, "what a lock in the kernel guards"),
    NAMED(WAIT_KIND, WAIT_KIND, wait_kind_names, "what a wait is for"),
    TOKEN(WAIT_TIME, DURATION, WAIT_TIME, "length of an interval up to this slice's end, ns"),
    TOKEN(HOLDER_UID, NUMBER, HOLDER,
          "THREAD_UID of the thread that held the lock, or ended the wait"),
    NAMED(HOLDER_SEEN, HOLDER_SEEN, seen_names, "how HOLDER_UID is known"),
    TOKEN(WAITER_UID, NUMBER, WAITER, "THREAD_UID of the thread that a wake-up woke"),
    ROW(WAITER_STACK, WAITER_STACK, STACKS, "STACK_ID of the wait that a wake-up or blame is for"),
    NAMED(BLAME_STATE, BLAME_STATE, blame_state_names, "the state of a thread while it is blamed"),
    TOKEN(IS_BROADCAST, TRUTH, FLAGS, "the wake-up came from a call that wakes all who wait"),
    TOKEN(GOROUTINE_ID, NUMBER, GOROUTINE,
          "1, 2, 3... for a Go process's goroutines, as first sampled"),
    TOKEN(IS_POLLED, TRUTH, FLAGS,
          "a goroutine's wait, found by polling; its thread is a stand-in"),
    TOKEN(THREADS_RUNNING, NUMBER, THREADS_RUNNING,
          "how many recorded threads ran at the time of a clock sample"),
    TOKEN(PHYSPC, BITS, NONE, "physical address of PC; never recorded"),
    TOKEN(PC_PAGESIZE, BYTES, NONE, "size of PC's page; never recorded"),
    TOKEN(PC_LGRP, NUMBER, NONE, "NUMA node of PC's page; never recorded"),
    TOKEN(LWP_LGRP_HOME, NUMBER, NONE, "the thread's home node on Solaris; never recorded"),
    TOKEN(PS_LGRP_HOME, NUMBER, NONE, "the process's home node on Solaris; never recorded"),
};

const struct token *token_find(const char *name) {
    for (const struct token *token = tokens; token < tokens + TOKEN_COUNT; token++)
        if (!strcasecmp(name, token->name) || (token->alias && !strcasecmp(name, token->alias)))
            return token;
    return NULL;
}

bool constant_find(const char *name, uint64_t *value) {
    for (const struct token *token = tokens; token < tokens + TOKEN_COUNT; token++)
        for (*value = 0; *value < token->name_count; ++*value)
            if (!strcasecmp(name, token->names[*value].constant))
                return true;
    // The origins of a sample's address also go without their prefix.
    static const enum origin bare[] = {ORIGIN_HARDWARE, ORIGIN_EXACT, ORIGIN_RECOMPUTED,
                                       ORIGIN_RESAMPLED};
    for (size_t i = 0; i < COUNT_OF(bare); i++) {
        *value = bare[i];
        if (!strcasecmp(name, origin_names[*value].constant + sizeof "ORIGIN_" - 1))
            return true;
    }
    return false;
}

static uint64_t *unique_ids(const struct catalog *catalog, enum catalog_table table) {
    uint64_t last = catalog_last_id(catalog, table);
    uint64_t *uids = allocate(last + 1, sizeof *uids);
    CLEANUP(map_deinit) struct map taken = {0}; // each UID, and how often it was met as an id
    uids[0] = NO_NUMBER;
    for (uint64_t row = 1; row <= last; row++) {
        uint64_t id = table == TABLE_THREADS ? catalog_thread(catalog, row)->tid
                                             : catalog_process(catalog, row)->pid;
        uids[row] = id;
        // An imported id may be large enough to meet another's UID, so look until one is free.
        for (bool is_free = id == NO_NUMBER; !is_free;) {
            uids[row] = id + UID_STEP * map_insert(&taken, id, 1, NULL)->number++;
            map_insert(&taken, uids[row], 0, &is_free);
        }
    }
    return uids;
}

uint64_t *thread_uids(const struct catalog *catalog) {
    return unique_ids(catalog, TABLE_THREADS);
}

uint64_t *process_uids(const struct catalog *catalog) {
    return unique_ids(catalog, TABLE_PROCESSES);
}

uint64_t code_key(const struct catalog *catalog, enum token_id token, uint64_t instruction,
                  const struct frame_row *frame) {
    switch (token) {
    case TOKEN_LEAF:
        return frame->function;
    case TOKEN_SOURCE_LINE:
        return frame->line;
    case TOKEN_MODULE:
        return catalog_instruction(catalog, instruction)->module;
    case TOKEN_SYMBOL:
        return catalog_outermost_frame(catalog, instruction)->function;
    default:
        return instruction;
    }
}
