#include "program/process/thread.h"

#include <sys/syscall.h>
#include <unistd.h>

enum {
    STACK_GROWTH_LIMIT = 256 << 20,
    STACK_GAP_LIMIT = 64 << 10, // stack pointers further apart may be on different stacks
    POINTER_ATTEMPT_LIMIT = 1 << 12,
    CONTROL_BLOCK_BYTES = 1024, // the list of robust mutexes lies within these, in glibc's
};

struct space *thread_space(const struct thread *thread) {
    return thread->process->space;
}

uint64_t thread_id(const struct thread *thread) {
    return thread->id;
}

uint32_t thread_pid(const struct thread *thread) {
    return thread->process->pid;
}

uint32_t thread_tid(const struct thread *thread) {
    return thread->tid;
}

bool thread_has_ended(const struct thread *thread) {
    return thread->ended != NO_NUMBER;
}

void thread_stamp(const struct thread *thread, struct event *event) {
    event_set_id(event, COLUMN_THREAD, thread->id);
    event_set_id(event, COLUMN_SPACE, thread_space(thread)->id);
}

static struct mapping *find_or_grow_stack(struct space *space, uint64_t address) {
    size_t position = space_position(space, address);
    struct mapping *mapping =
        position < space->mappings.count ? &space->mappings.items[position] : NULL;
    if (!mapping || mapping->start <= address)
        return mapping;
    if (mapping->kind != MAPPING_STACK || mapping->start - address > STACK_GROWTH_LIMIT)
        return NULL;
    mapping->start = address & -(uint64_t)PAGE_BYTES;
    if (mapping > space->mappings.items)
        mapping->start = max_u64(mapping->start, mapping[-1].end);
    mapping->row = 0;
    return mapping;
}

void thread_saw_stack(struct thread *thread, uint64_t low, uint64_t high) {
    struct space *space = thread_space(thread);
    struct mapping *mapping = find_or_grow_stack(space, low);
    // A coroutine's stack stays part of the heap.
    if (!mapping || mapping->kind == MAPPING_HEAP ||
        (!mapping->holds_stack && ASK_RUNTIMES(space_runtimes(space), is_heap, space, mapping)))
        return;
    mapping->holds_stack = true;
    if (thread->stack_is_given)
        return;
    low = max_u64(mapping->start, low - min_u64(low, space->program->architecture->red_zone));
    high = min_u64(mapping->end, high);
    if (low <= thread->stack_high + STACK_GAP_LIMIT &&
        thread->stack_low <= high + STACK_GAP_LIMIT && thread->stack_low >= mapping->start &&
        thread->stack_high <= mapping->end) {
        low = min_u64(low, thread->stack_low);
        high = max_u64(high, thread->stack_high);
    }
    thread->stack_low = low;
    thread->stack_high = high;
}

void thread_set_stack(struct thread *thread, uint64_t low, uint64_t high) {
    thread->stack_low = low;
    thread->stack_high = high;
    thread->stack_is_given = true;
    struct mapping *mapping = space_find(thread_space(thread), high - 1);
    if (mapping)
        mapping->holds_stack = true;
}

// On x86-64, the first and third words of glibc's thread control block point to the block itself.
static uint64_t find_control_block(const uint8_t *bytes, size_t size, uint64_t address) {
    uint64_t words[3];
    for (size_t offset = -address % sizeof *words; offset + sizeof words <= size;
         offset += sizeof *words) {
        memcpy(words, bytes + offset, sizeof words);
        if (words[0] == address + offset && words[2] == words[0] && words[1] != words[0] &&
            words[1])
            return words[0];
    }
    return 0;
}

// glibc tells the kernel of each thread's list of robust mutexes, which lies in its control block.
static uint64_t look_up_pointer(struct thread *thread) {
    uint8_t before[CONTROL_BLOCK_BYTES];
    uint64_t list = 0;
    size_t size;
    if (syscall(SYS_get_robust_list, thread->tid, &list, &size) || list < sizeof before ||
        !space_read(thread_space(thread), list - sizeof before, before, sizeof before))
        return 0;
    return find_control_block(before, sizeof before, list - sizeof before);
}

void thread_find_pointer_above(struct thread *thread, uint64_t stack_top, const uint8_t *bytes,
                               size_t size) {
    const struct architecture *architecture = thread_space(thread)->program->architecture;
    if (thread->pointer || thread->searched_above_stack || thread->tid == thread_pid(thread) ||
        architecture->elf_machine != EM_X86_64)
        return;
    thread->searched_above_stack = true;
    thread->pointer = find_control_block(bytes, size, stack_top);
}

uint64_t thread_pointer(struct thread *thread) {
    struct space *space = thread_space(thread);
    const struct architecture *architecture = space->program->architecture;
    if (thread->pointer || thread->pointer_attempts > POINTER_ATTEMPT_LIMIT || !architecture ||
        architecture->elf_machine != EM_X86_64 || !space_is_running(space))
        return thread->pointer;
    unsigned attempt = ++thread->pointer_attempts;
    if (attempt & (attempt - 1)) // ever more seldom
        return 0;
    uint64_t pointer = look_up_pointer(thread);
    // After an exec that has not been reported yet, it would lie in another space.
    return thread->pointer = pointer && space_find(space, pointer) ? pointer : 0;
}

void thread_set_pointer(struct thread *thread, uint64_t pointer) {
    if (pointer != thread->pointer)
        thread->local_block_uses = 0;
    thread->pointer = pointer;
}
