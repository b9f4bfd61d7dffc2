// The preloaded library's own state. It runs inside someone else's program, so it never allocates,
// takes no lock that it could wait for, keeps no descriptor, starts no thread and preserves errno.
// See docs/agent.md.
#pragma once

#include "agent/machine.h"
#include "agent/next.h"
#include "agent/protocol.h"

#include <errno.h>

#define EXPORT __attribute__((visibility("default")))
#define LIKELY(condition) __builtin_expect(!!(condition), 1)
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define KEEP_ERRNO __attribute__((cleanup(restore_errno), unused)) const int kept_errno_ = errno

#pragma GCC visibility push(hidden)

enum {
    SMALLEST_PAGE = 4096
};

enum {
    FEATURE_UNSTARTED = 1 << 8
}; // beside enum feature

struct agent {
    // Points into a page that the kernel zeroes at fork, so that a child made behind libc's back
    // does not write as its parent.
    _Atomic unsigned *features;
    uint32_t pid;
    struct channel *channel;
    struct wait_board *board;
    struct heap_log *log;
    _Atomic bool sampled_since_maps;
};

struct agent_thread {
    uint32_t tid; // 0 until the thread is first seen
    bool ended;
    uintptr_t stack_low, stack_high; // stack_high is just above the first frame; 0 when unknown

    bool has_timer;
    int timer;

    bool waiting;
    struct waiter *waiter;
    uint64_t random;

    bool in_allocator; // what the allocator does for itself is not the program's doing
    const void *last_block;
    unsigned unstamped_left;
    uint32_t log_count, log_limit; // log_limit is 0 without a chunk
    struct log_chunk *chunk;
    uint64_t stamp_debt;
};

extern struct agent agent;
extern __thread struct agent_thread this_thread __attribute__((tls_model("initial-exec")));

static inline void restore_errno(const int *kept) {
    errno = *kept;
}

// process.c

unsigned agent_start(void);

// What is being traced now. Other libraries' constructors may call a wrapper before the agent's own
// has run, so every wrapper asks this before it uses `next`.
static inline unsigned agent_features(void) {
    unsigned features = atomic_load_explicit(agent.features, memory_order_relaxed);
    return UNLIKELY(features & FEATURE_UNSTARTED) ? agent_start() : features;
}

// Turns the agent off for good when the recorder has finished.
bool agent_is_closed(void);
// For when the recorder does not keep up: closes the channel if it has died.
void check_recorder(void);

// send.c. All async-signal-safe.

// Sets the kind, the thread and the time, and zeroes the rest.
void begin_message(struct agent_message *message, enum agent_message_kind kind);
bool send_message(struct agent_message *message, const void *data, size_t data_size);
void send_task(enum agent_message_kind kind, uint32_t parent_pid, uint32_t parent_tid);
void send_maps(void);
void read_thread_name(char name[AGENT_NAME_BYTES]);

// threads.c

void threads_init(void);
// Makes sure that the thread has its tid, and gives back what it holds when it ends.
void adopt_thread(void);
// The end of the memory above a stack pointer that is certain to be readable.
uintptr_t readable_stack_end(uintptr_t stack_pointer);

// sampler.c

void sampler_claim_signal(void);
void sampler_notice_first_thread(void);
void sampler_start_thread(void);
void sampler_stop_thread(void);

// waits.c

// Lives in the wrapper's frame from wait_begin to wait_end.
struct wait {
    struct _pthread_cleanup_buffer cleanup;
    struct waiter *waiter; // NULL when this wait is not traced
};

void wait_begin(struct wait *wait, enum agent_wait_kind kind, const volatile void *lock,
                size_t lock_size);
void wait_end(struct wait *wait);
// Tells the recorder that sleeps on a futex inside this lock are already accounted for.
void mark_traced(const volatile void *lock, size_t lock_size);
void release_waiter(void);

// heap_log.c. Log a block after it is had and before it is given back, so that the entries of an
// address's successive owners are in order.

// False when this call is not to be logged. The fences are for a signal handler that allocates.
static inline bool enter_allocator(void) {
    if (!(agent_features() & FEATURE_HEAP) || this_thread.in_allocator)
        return false;
    this_thread.in_allocator = true;
    atomic_signal_fence(memory_order_seq_cst);
    return true;
}

static inline void leave_allocator(void) {
    atomic_signal_fence(memory_order_seq_cst);
    this_thread.in_allocator = false;
}

void log_begin(uint32_t parent_pid, uint64_t time);
uint64_t log_fork(void); // returns its time; enters the allocator by itself
void log_block(enum log_operation operation, const void *start, size_t size, uint64_t caller);
void log_free(const void *start);
void log_unmap(const void *start, size_t size);
void seal_chunk_of_thread(void); // enters the allocator by itself

static inline bool is_plain_site(uint64_t return_address) {
    size_t index = spread_bits(return_address, PLAIN_SITE_COUNT);
    return atomic_load_explicit(&agent.log->plain_sites[index], memory_order_relaxed) ==
           return_address;
}

// operators.c

void follow_operators(void);

// callers.c

// Writes `caller`, which is on this stack, and the return addresses beyond it, up to a plain site
// or CHAIN_LIMIT. Returns how many.
unsigned collect_callers(uint64_t caller, uint64_t *chain);
void forget_frame_rules(void);

// frame_rule.c

// How to get from a frame to its caller's. Offsets are in bytes from the canonical frame address.
struct frame_rule {
    bool from_fp; // what `frame_size` is added to, else the stack pointer
    int64_t frame_size;
    int64_t return_offset, fp_offset; // 0 when the register is not saved
};

// From .eh_frame. False for a frame without a rule, or with one that is not of this simple form.
bool find_frame_rule(uint64_t return_address, struct frame_rule *rule);

#pragma GCC visibility pop
