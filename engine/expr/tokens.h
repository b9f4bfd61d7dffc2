// The tokens and named constants of the language, each as one table.
#pragma once

#include "store/catalog.h"
#include "store/event.h"

enum token_id {
    TOKEN_VADDR,
    TOKEN_PADDR,
    TOKEN_CPUID,
    TOKEN_HW_CORE,
    TOKEN_HW_SOCKET,
    TOKEN_HW_NODE,
    TOKEN_PID,
    TOKEN_TID,
    TOKEN_THRID,
    TOKEN_THREAD_UID,
    TOKEN_PROCESS_UID,
    TOKEN_ASID,
    TOKEN_TSTAMP,
    TOKEN_ATSTAMP,
    TOKEN_EVT_TIME,
    TOKEN_PERIOD,
    TOKEN_EXPID,
    TOKEN_PC,
    TOKEN_LEAF,
    TOKEN_SYMBOL,
    TOKEN_MODULE,
    TOKEN_SOURCE_LINE,
    TOKEN_INSTRUCTION,
    TOKEN_STACK_ID,
    TOKEN_STACK,
    TOKEN_STACKL,
    TOKEN_STACKI,
    TOKEN_IS_LOAD,
    TOKEN_IS_STORE,
    TOKEN_IS_ATOMIC,
    TOKEN_SIZE,
    TOKEN_ACCESS_KIND,
    TOKEN_LOOP_PATTERN,
    TOKEN_LOOP_STRIDE,
    TOKEN_LOOP_TURNS,
    TOKEN_WEIGHT,
    TOKEN_MEM_SRC,
    TOKEN_MEM_LEVEL,
    TOKEN_IS_HITM,
    TOKEN_IS_REMOTE,
    TOKEN_IS_TLB_MISS,
    TOKEN_IS_OUTSIDE_MEM,
    TOKEN_EA_PAGESIZE,
    TOKEN_EA_LGRP,
    TOKEN_DOBJ,
    TOKEN_REGION,
    TOKEN_DATA_TYPE,
    TOKEN_DATA_FIELD,
    TOKEN_ALLOC_SITE,
    TOKEN_BLOCK,
    TOKEN_MAPPING,
    TOKEN_BACKING,
    TOKEN_BACKING_ADDR,
    TOKEN_SOBJ,
    TOKEN_KIND,
    TOKEN_ORIGIN,
    TOKEN_REASON,
    TOKEN_COUNTER,
    TOKEN_IS_KERNEL,
    TOKEN_IS_SPIN,
    TOKEN_IS_WAIT,
    TOKEN_IS_ESTIMATED,
    TOKEN_SYSCALL_ID,
    TOKEN_KERNEL_LOCK,
    TOKEN_WAIT_KIND,
    TOKEN_WAIT_TIME,
    TOKEN_HOLDER_UID,
    TOKEN_HOLDER_SEEN,
    TOKEN_WAITER_UID,
    TOKEN_WAITER_STACK,
    TOKEN_BLAME_STATE,
    TOKEN_IS_BROADCAST,
    TOKEN_THREADS_RUNNING,
    TOKEN_GOROUTINE_ID,
    TOKEN_IS_POLLED,
    TOKEN_PHYSPC,
    TOKEN_PC_PAGESIZE,
    TOKEN_PC_LGRP,
    TOKEN_LWP_LGRP_HOME,
    TOKEN_PS_LGRP_HOME,
    TOKEN_COUNT
};

// What a token's values name, which decides how a key is written and labelled.
enum meaning {
    MEANS_NUMBER,
    MEANS_TRUTH,    // 0 or 1
    MEANS_BITS,     // best read in hex, as all addresses are
    MEANS_VIRTUAL,  // a data address
    MEANS_PHYSICAL, //
    MEANS_CODE,     // an instruction's address
    MEANS_DURATION, // ns
    MEANS_BYTES,
    MEANS_EXPERIMENT, // an EXPID
    MEANS_ROW,        // an id in the token's `table`
    MEANS_CONSTANT,   // an index into the token's `names`
    MEANS_SET,        // of ids in the token's `table`; only IN takes it
};

struct token {
    const char *name, *description;
    enum meaning meaning;
    enum column column; // where it chiefly comes from; COLUMN_COUNT for none
    const char *alias;  // or NULL
    enum catalog_table table;
    const struct value_name *names;
    size_t name_count;
};

extern const struct token tokens[TOKEN_COUNT];

enum access_kind { // the values of ACCESS_KIND
    ACCESS_KIND_NONE,
    ACCESS_KIND_LOAD,
    ACCESS_KIND_STORE,
    ACCESS_KIND_LOAD_STORE,
    ACCESS_KIND_ATOMIC,
    ACCESS_KIND_SPIN,
    ACCESS_KIND_COUNT
};

// Both ignore case.
const struct token *token_find(const char *name); // or NULL
bool constant_find(const char *name, uint64_t *value);

static inline enum token_id token_id_of(const struct token *token) {
    return (enum token_id)(token - tokens);
}

// The THREAD_UID of each thread row and the PROCESS_UID of each process row, indexed by id;
// NO_NUMBER for a row that has none. The caller frees them.
uint64_t *thread_uids(const struct catalog *catalog);
uint64_t *process_uids(const struct catalog *catalog);

// A code token's value in one frame of an instruction; 0 where it is unknown.
uint64_t code_key(const struct catalog *catalog, enum token_id token, uint64_t instruction,
                  const struct frame_row *frame);
