// The cache lines that recent samples fell on and the threads that ran, and from these, which word
// to watch next in which thread. For one thread; times are monotonic.
#pragma once

#include "base/array.h"
#include "base/map.h"

enum {
    HOT_LINE_BYTES = 64,
    HOT_LINE_WORDS = 8
};

struct glimpse { // of a sample
    uint32_t pid, tid;
    uint64_t cpu_time; // that it stands for
    uint64_t address;  // or 0
    bool is_store, is_on_own_stack;
};

// One line, as one thread is watched on it.
struct round {
    uint64_t line; // its address for that thread
    uint64_t first_at, last_at;
    unsigned next_word;
    bool has_gone_round;
    unsigned written; // a bit for each word whose last watch found a steady writer
    uint64_t
        counted[HOT_LINE_WORDS]; // the thread's CPU time up to which each word is accounted for
};

struct busy_thread {
    uint32_t pid, tid;
    uint64_t cpu_time, seen_at, watched_at;
    ARRAY(struct round) rounds;
};

struct hot_line {
    uint32_t pid, user; // the one thread that has samples on it, or 0 for several
    uint64_t address, seen_at;
    double heat; // its samples, which count for less as they age
    uint32_t samples;
    bool is_stored_to, is_on_own_stack;
};

struct hot_lines { // a zeroed one is empty
    ARRAY(struct hot_line) lines;
    ARRAY(struct busy_thread) threads;
    struct map line_places, thread_places; // in those, from 1
    double heat;                           // of all samples
    uint64_t cooled_at;
};

// The address in process `to` of the memory at `address` in another; 0 where they do not share it.
typedef uint64_t shared_address_finder(void *context, uint32_t from, uint64_t address, uint32_t to);

struct watch_turn {
    struct busy_thread *thread;
    struct round *round; // both are valid until the next glimpse or choice
};

void hot_lines_deinit(struct hot_lines *hot);
void hot_lines_see(struct hot_lines *hot, const struct glimpse *glimpse, uint64_t now);
void hot_lines_forget(struct hot_lines *hot, uint32_t pid);
// Fills in at most `most` turns that are due, in different threads, and returns how many.
size_t hot_lines_choose(struct hot_lines *hot, uint64_t now, shared_address_finder *find,
                        void *context, struct watch_turn *turns, size_t most);
// Another busy thread that was last seen to write the turn's line, and in `word`, where; or NULL.
const struct busy_thread *hot_lines_other_writer(const struct hot_lines *hot,
                                                 struct watch_turn turn, uint64_t now,
                                                 uint64_t *word);
// Takes the result of a watch on the round's next word, and returns the CPU time that it stands
// for.
uint64_t watch_turn_finish(struct watch_turn turn, bool is_written, uint64_t now);
