// The shared memory between the recorder and the agents of all the processes that it profiles:
// a System V segment, named in the environment. The program can overwrite any of it, so the
// recorder checks what it reads and keeps its own copy of whatever it steers by.
#pragma once

#include "agent/message.h"

#include <stdatomic.h>
#include <stddef.h>

#define LIBRARY_NAME "libmobj-agent.so"
#define CHANNEL_VARIABLE "MOBJ_AGENT" // "SEGMENT:COOKIE", in decimal
#define CHANNEL_WITHDRAWN '-'         // replaces its first digit under a seccomp filter
#define CHANNEL_VERSION 2
#define OWN_LINE _Alignas(128)

enum feature {
    FEATURE_SAMPLES = 1,
    FEATURE_WAITS = 2,
    FEATURE_HEAP = 4,
};

enum {
    LANE_COUNT = 16,
    LANE_BYTES = 2 << 20,
    SAMPLE_STACK_BYTES = 32768,
    MAPS_TEXT_BYTES = 512 << 10,
};

// A thread's pid and tid in one word; never 0.
static inline uint64_t owner_of(uint32_t pid, uint32_t tid) {
    return (uint64_t)pid << 32 | tid;
}

// A ring of messages with one writer at a time. A writer that finds a lane taken or full tries the
// next, so none ever waits, and one that is killed halfway blocks no other.
struct lane {
    OWN_LINE _Atomic uint64_t owner;
    _Atomic uint64_t written;
    OWN_LINE _Atomic uint64_t read;
    OWN_LINE uint8_t bytes[LANE_BYTES];
};

struct channel {
    uint64_t cookie; // tells this segment from a later one with the same id
    uint32_t version, features;
    int64_t clock_offset; // by how much the recorder's time namespace is ahead of its clock
    _Atomic uint64_t date_at_zero; // CLOCK_REALTIME less the recorder's clock, or a little more
    uint64_t sample_period, wait_threshold;
    uint64_t epoch; // what the heap log's times count from
    uint32_t recorder;
    _Atomic uint32_t only_pid; // 0 to follow all processes
    _Atomic bool paused, closed;
    _Atomic uint64_t thin_below; // shorter waits are sampled, in proportion to their length

    OWN_LINE _Atomic uint64_t images;
    _Atomic uint64_t lost_samples, lost_waits, paused_time, threads_without_timer, heap_delay;

    struct lane lanes[LANE_COUNT];
};

// Waits.

enum {
    WAITER_COUNT = 8192,
    WAIT_MESSAGE_BYTES = 16384,
    TRACED_LOCK_COUNT = 1 << 16,
    LOCK_SIZE_SHIFT = 52,
    RELEASE_NOTE_COUNT = 4096,
};

struct waiter {
    OWN_LINE _Atomic uint64_t owner; // 0 when free
    _Atomic uint64_t began;          // 0 between waits. The message is stable while this is
    _Atomic uint64_t stack_taken;    // `began`, once the recorder has that wait's stack
};

union wait_message {
    struct agent_message message;
    uint8_t bytes[WAIT_MESSAGE_BYTES];
};

// For the locks whose addresses hash alike, in any process.
struct release_note {
    _Alignas(64) _Atomic uint32_t waiters;
    _Atomic uint64_t held_since; // the last release, or the first wait
    volatile uint64_t lock;
    volatile struct agent_release last;
};

struct wait_board {
    _Atomic uint32_t waiters_used; // a high-water mark
    struct waiter waiters[WAITER_COUNT];
    _Atomic uint64_t traced_locks[TRACED_LOCK_COUNT]; // address | size << LOCK_SIZE_SHIFT
    struct release_note notes[RELEASE_NOTE_COUNT];
    union wait_message messages[WAITER_COUNT];
};

static inline size_t spread_bits(uint64_t number, size_t count) {
    return (number * 0x9e3779b97f4a7c15 >> 40) % count;
}

static inline size_t traced_lock_index(uint32_t pid, uint64_t address) {
    return (spread_bits(address, TRACED_LOCK_COUNT) + pid) % TRACED_LOCK_COUNT;
}

// The heap log. Each thread fills a chunk of its own with entries of one or more words.

enum {
    CHUNK_COUNT = 6144,
    CHUNK_WORDS = 1021,
    PLAIN_SITE_COUNT = 1 << 14,
    CHAIN_LIMIT = 12,
};

enum log_operation {
    LOG_STAMP,    // the time of the next entry; those after it lie between this stamp and the next
    LOG_FREE,     // address
    LOG_ALLOCATE, // address; then the size and `depth` return addresses
    LOG_MAP,      // likewise
    LOG_UNMAP,    // address; then the size
    LOG_BEGIN,    // the pid whose blocks this process inherits, or 0 after exec
    LOG_FORK,     // 0. A child will begin with this same stamp, whenever it gets to run
};

#define LOG_VALUE_MASK ((UINT64_C(1) << 56) - 1)

// `extra` is the number of words that follow.
static inline uint64_t log_word(enum log_operation operation, uint64_t value, unsigned extra) {
    return (uint64_t)operation << 60 | (uint64_t)extra << 56 | (value & LOG_VALUE_MASK);
}

static inline unsigned log_operation_of(uint64_t word) {
    return word >> 60;
}

static inline unsigned log_extra_of(uint64_t word) {
    return word >> 56 & 15;
}

struct log_chunk {
    uint64_t owner;
    uint64_t sequence;      // orders chunks whose times are equal
    _Atomic uint32_t count; // words published
    _Atomic bool sealed;
    uint64_t words[CHUNK_WORDS];
};

struct heap_log {
    // Return addresses that the recorder found to be in no allocator wrapper: unwinding stops
    // there.
    _Atomic uint64_t plain_sites[PLAIN_SITE_COUNT];
    // Set by a thread that gave up waiting for a chunk. Until the recorder clears it, entries may
    // be dropped and nobody waits.
    OWN_LINE _Atomic bool overflowed;
    _Atomic bool starved; // a thread waits for a chunk, as its process has mapped only a few
    OWN_LINE _Atomic uint64_t sequence;
    _Atomic uint64_t taken[CHUNK_COUNT / 64]; // set by agents, cleared by the recorder
    OWN_LINE struct log_chunk chunks[CHUNK_COUNT];
};

// The segment holds the channel, then only the parts that its features need.

static inline size_t wait_board_offset(void) {
    return sizeof(struct channel);
}

static inline size_t heap_log_offset(unsigned features) {
    return wait_board_offset() + (features & FEATURE_WAITS ? sizeof(struct wait_board) : 0);
}

static inline size_t segment_size(unsigned features) {
    return heap_log_offset(features) + (features & FEATURE_HEAP ? sizeof(struct heap_log) : 0);
}
