// Processes and threads: where a thread's stack and its control block lie.
#pragma once

#include "program/process/space.h"

struct process {
    uint64_t id, next_thrid;
    uint32_t pid;
    struct space *space;
    ARRAY(struct thread *) threads; // until they are forgotten
    size_t running;
};

struct local_block { // one module's thread-locals in one thread
    uint64_t start, size;
    struct module *module;
};

struct named_frame {
    uint64_t address;
    uint64_t stack, leaf; // the stack's id down to here, and its innermost address
};

struct last_stack {
    ARRAY(struct named_frame) frames; // from the root, up to any generated code
    uint64_t root, age;
    number_list tops; // of its innermost frames
};

struct thread {
    struct process *process;
    uint64_t id, first_seen, ended; // `ended` is NO_NUMBER while it runs
    uint32_t tid;
    bool announced; // by a fork
    uint64_t pointer;
    unsigned pointer_attempts;
    bool searched_above_stack;
    uint64_t stack_low, stack_high, stack_region;
    bool stack_is_given;
    ARRAY(struct local_block) local_blocks;
    uint64_t local_blocks_age, local_block_uses; // the age is the space's `code_changes`
    struct last_stack last_stack;
};

// Notes that the thread's stack covers these addresses.
void thread_saw_stack(struct thread *thread, uint64_t low, uint64_t high);
// A created thread's control block lies above its first frame, so a copy of the stack from
// `stack_top` on gives the thread pointer even after the thread has ended.
void thread_find_pointer_above(struct thread *thread, uint64_t stack_top, const uint8_t *bytes,
                               size_t size);
