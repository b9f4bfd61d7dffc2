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

#define OWN_MAPS "/proc/thread-self/maps"

extern char __libc_single_threaded __attribute__((weak)); // glibc 2.32

#pragma GCC visibility push(hidden)

enum {
    SMALLEST_PAGE = 4096
};

enum {
    FEATURE_UNSTARTED = 1 << 8
}; // beside enum feature

struct range {
    uintptr_t start, end;
};

#define NO_RANGE ((struct range){UINTPTR_MAX, UINTPTR_MAX})

struct agent {
    // Points into a page that the kernel zeroes at fork, so that a child made behind libc's back
    // does not write as its parent.
    _Atomic unsigned *features;
    uint32_t pid;
    struct channel *channel;
    struct wait_board *board;
    struct heap_log *log;
    uintptr_t page_size;
    int64_t clock_offset;
    bool asks_kernel_for_time;
    bool has_withdrawn;
    bool has_started_threads, forked_among_threads;
    _Atomic bool sampled_since_maps;
};

struct agent_thread {
    uint32_t tid; // 0 until the thread is first seen
    bool ended;
    uintptr_t stack_low, stack_high; // stack_high is just above the first frame; 0 when unknown

    struct signal_stack *signal_stack;
    int64_t weighed; // its CPU time, up to where samples stand for it

    struct wait *waiting;
    struct waiter *waiter;
    uint64_t random;

    bool in_allocator; // what the allocator does for itself is not the program's doing
    const void *last_block;
    unsigned unstamped_left;
    uint32_t log_count, log_limit; // log_limit is 0 without a chunk
    struct log_chunk *chunk;
    uint64_t stamp_debt;
    uint32_t safe_steps[4]; // hashes of steps of unwinding that led to a readable page
};

extern struct agent agent;
extern __thread struct agent_thread this_thread;

static inline void restore_errno(const int *kept) {
    errno = *kept;
}

static inline long as_libc_result(long kernel_result) {
    if (kernel_result >= 0)
        return kernel_result;
    errno = (int)-kernel_result;
    return -1;
}

static inline uint64_t next_random(void) {
    return this_thread.random = this_thread.random * 6364136223846793005 + 1442695040888963407;
}

static inline bool is_known_to_have_one_thread(void) {
    return &__libc_single_threaded && __libc_single_threaded;
}

// False in a child of vfork, which has its parent's memory.
static inline bool is_own_process(void) {
    return agent.pid == KERNEL(getpid);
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
// Turns the agent off in this process and those that it starts. It makes no more system calls.
void withdraw(void);

// clock.c

uint64_t time_from_kernel(clockid_t clock);
void align_clock(void);

static inline uint64_t nanoseconds_in(struct timespec time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_nsec;
}

static inline uint64_t agent_now(void) {
    if (UNLIKELY(agent.asks_kernel_for_time))
        return time_from_kernel(CLOCK_MONOTONIC) - agent.clock_offset;
    struct timespec now;
    next.clock_gettime(CLOCK_MONOTONIC, &now);
    return nanoseconds_in(now) - agent.clock_offset;
}

// address_space.c

enum channel_part {
    PART_LANES,
    PART_WAITERS,
    PART_CHUNKS,
    PART_COUNT
};

void address_space_init(unsigned features);
void fit_address_limit(void);
long after_setting_limit(long result, int resource); // returns `result`
// Ask before touching an item of the channel. Once allowed, it stays mapped.
bool may_use_item(enum channel_part part, uint32_t index);
uint32_t allowed_items(enum channel_part part);
void forget_used_items(void);                        // after fork
uint64_t address_allowance(void);                    // bytes, for all the signal stacks
struct range channel_range_after(uintptr_t address); // the first that ends after it
uint64_t soft_limit(int resource);

// locked_memory.c and seccomp.c

long lock_all_memory(int flags);              // as the system call
bool filter_hinders_agent(uintptr_t address); // of a struct sock_fprog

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

// stack.c

bool is_readable(uintptr_t address);
// Where the stack ends, or for one that is not the thread's own, the page.
uintptr_t stack_end_above(uintptr_t stack_pointer);
// For a stack pointer that is itself readable.
size_t readable_stack_bytes(uintptr_t stack_pointer, size_t most);

// signal_stack.c

struct signal_stack { // lies at the top of its own mapping
    struct signal_stack *next;
    struct range mapped;
    _Atomic bool taken;
    stack_t replaced;
    int timer;
    _Atomic uint32_t timer_owner; // a pid, or 0 without a timer
};

bool signal_stack_begin(void);
void signal_stack_end(void);
long change_signal_stack(const stack_t *wanted, stack_t *before); // as sigaltstack's system call
struct signal_stack *first_signal_stack(void);
struct range signal_stack_after(uintptr_t address); // the first that ends after it

// sampler.c

void sampler_init(void);
void sampler_claim_signal(void);
void sampler_notice_first_thread(void);
void sampler_start_thread(void);
void stop_timer(struct signal_stack *stack); // accepts NULL
// As rt_sigaction's system call.
long change_signal_action(int signal, const void *wanted, void *before, size_t mask_size);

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
// How many waits or holds of this length one stands for; 0 to leave it out.
uint32_t choose_period(uint64_t length);

// releases.c

void count_waiter_in(const volatile void *lock, uint64_t now);
void count_waiter_out(struct agent_wait *wait, uint64_t now); // sets its `release`
// For a release inside a call that goes on to wait. `call` is the return address.
void note_release(enum agent_wait_kind kind, const volatile void *lock, void *call);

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
