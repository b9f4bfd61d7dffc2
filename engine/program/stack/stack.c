#include "program/stack/stack.h"

#include "program/elf/frames.h"
#include "program/process/thread.h"
#include "program/stack/instructions.h"
#include "program/stack/kernel.h"
#include "program/stack/late_stack.h"
#include "program/stack/tail_calls.h"
#include "program/stack/unwind.h"

#include <linux/perf_event.h>

enum {
    SAVED_BYTES = 56, // below a caller's stack pointer: a return address, and registers
    PREFETCH_LIMIT = 64,
};

struct frames {
    struct unwound user;
    uint64_t kernel[STACK_DEPTH_LIMIT];
    size_t kernel_count;
};

static bool is_kernel_address(uint64_t address) {
    return address >> 63;
}

static void read_chain(const struct stack_sample *sample, struct frames *frames) {
    uint64_t context = 0;
    struct unwound *user = &frames->user;
    for (size_t i = 0; i < sample->chain_length; i++) {
        uint64_t address = sample->chain[i];
        if (address >= (uint64_t)PERF_CONTEXT_MAX) {
            context = address;
        } else if (!address) {
            continue;
        } else if (context ? context == (uint64_t)PERF_CONTEXT_KERNEL
                           : is_kernel_address(address)) {
            address -= frames->kernel_count > 0;
            if (frames->kernel_count < STACK_DEPTH_LIMIT)
                frames->kernel[frames->kernel_count++] = address;
        } else if (!context || context == (uint64_t)PERF_CONTEXT_USER) {
            address -= user->count || sample->starts_at_return;
            if (user->count < STACK_DEPTH_LIMIT)
                user->addresses[user->count++] = address;
            else
                user->is_complete = false;
        }
    }
}

// A chain of frame pointers runs into garbage in code that keeps none.
static void cut_at_garbage(struct space *space, struct unwound *user) {
    for (size_t i = 1; i < user->count; i++) {
        if (!space_find_code(space, user->addresses[i])) {
            user->count = i;
            user->is_complete = false;
        }
    }
}

// The copy is in no cache, and each frame leads to the next, so unwinding would wait for them one
// by one. Most lie where they did in the thread's last stack, and those can be fetched together.
static void unwind_as_last(struct thread *thread, const struct machine_state *state,
                           bool starts_at_return, struct unwound *user) {
    number_list *tops = &thread->last_stack.tops;
    ARRAY_EACH(top, tops) {
        uint64_t offset = *top - SAVED_BYTES - state->stack_start;
        if (offset < state->stack_size && offset + SAVED_BYTES <= state->stack_size) {
            __builtin_prefetch(state->stack + offset);
            __builtin_prefetch(state->stack + offset + SAVED_BYTES - 1);
        }
    }
    unwind(thread_space(thread), state, starts_at_return, user);
    tops->count = min_u64(user->count, PREFETCH_LIMIT);
    memcpy(ARRAY_RESERVE(tops, tops->count), user->tops, tops->count * sizeof *tops->items);
}

static void find_frames(struct thread *thread, const struct stack_sample *sample,
                        struct frames *frames) {
    struct space *space = thread_space(thread);
    struct unwound *user = &frames->user;
    frames->kernel_count = user->count = user->told_count = 0;
    user->is_complete = true;
    read_chain(sample, frames);
    bool is_late = sample->is_late && !is_kernel_address(sample->pc);
    struct machine_state state;
    if (!machine_state_init(&state, space->program->architecture, &sample->user)) {
        cut_at_garbage(space, user);
        if (is_late)
            fit_late_frames(space, sample->pc, user);
        return;
    }
    user->stack_top = state.stack_start;
    if (state.stack_size && is_late)
        unwind_late(space, &state, sample->pc, user);
    else if (state.stack_size)
        unwind_as_last(thread, &state, sample->starts_at_return, user);
    else if (user->count)
        cut_at_garbage(space, user);
    else
        user->addresses[user->count++] =
            state.registers[space->program->architecture->pc] - sample->starts_at_return;
    uint64_t used = user->stack_top - state.stack_start;
    if (used < state.stack_size && user->is_complete)
        thread_find_pointer_above(thread, user->stack_top, state.stack + used,
                                  state.stack_size - used);
    thread_saw_stack(thread, state.stack_start, user->stack_top + sizeof(uint64_t));
}

static void place_leaf(const struct stack_sample *sample, const struct event *event,
                       struct frames *frames) {
    // A 32-bit kernel's addresses look like any other, so the event's flag must tell.
    bool in_kernel = is_kernel_address(sample->pc) ||
                     (sample->pc >> 32 == 0 && event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL);
    if (in_kernel) {
        frames->kernel[0] = sample->pc;
        frames->kernel_count += !frames->kernel_count;
        return;
    }
    frames->kernel_count = 0; // the interrupt may have come late, after a system call began
    if (!sample->starts_at_return || !frames->user.count ||
        sample->pc != frames->user.addresses[0] + 1)
        frames->user.addresses[0] = sample->pc;
    frames->user.count += !frames->user.count;
}

static uint64_t cut_off_instruction(struct program *program) {
    if (!program->cut_off_instruction) {
        struct instruction_row row = {.frame =
                                          plain_frame(program->catalog, 0, CUT_OFF_FUNCTION, 0)};
        program->cut_off_instruction = catalog_intern_instruction(program->catalog, &row);
    }
    return program->cut_off_instruction;
}

static uint64_t push_frame(struct program *program, uint64_t caller, uint64_t instruction) {
    return catalog_intern_stack(program->catalog, &(struct stack_row){caller, instruction});
}

// A thread's next stack mostly shares its outer frames with the last one, whose rows it can reuse.
static uint64_t name_user_frames(struct thread *thread, const struct unwound *user, uint64_t root,
                                 uint64_t *leaf) {
    struct space *space = thread_space(thread);
    struct last_stack *last = &thread->last_stack;
    if (last->root != root || last->age != space->code_changes)
        last->frames.count = 0;
    last->root = root;
    last->age = space->code_changes;
    size_t left = user->count, same = 0;
    while (left && same < last->frames.count &&
           last->frames.items[same].address == user->addresses[left - 1])
        same++, left--;
    last->frames.count = same;
    struct named_frame frame =
        same ? last->frames.items[same - 1] : (struct named_frame){.stack = root};
    for (bool lasts = true; left--;) {
        frame.address = user->addresses[left];
        const struct mapping *mapping = space_find_code(space, frame.address);
        if (!mapping || !mapping->module || !mapping->module->is_agent) {
            uint64_t told = left < user->told_count ? user->told[left] : 0;
            uint64_t instruction = told ?: space_instruction(space, mapping, frame.address);
            uint64_t between =
                frame.leaf ? tail_caller(space, frame.leaf, frame.address, instruction) : 0;
            if (between)
                frame.stack = push_frame(space->program, frame.stack, between);
            frame.stack = push_frame(space->program, frame.stack, instruction);
            frame.leaf = frame.address;
        }
        lasts = lasts && mapping && !mapping_is_generated(mapping);
        if (lasts)
            ARRAY_PUSH(&last->frames, frame);
    }
    *leaf = frame.leaf;
    return frame.stack;
}

void thread_name_stack(struct thread *thread, const struct stack_sample *sample,
                       struct event *event) {
    struct program *program = thread_space(thread)->program;
    struct frames frames;
    find_frames(thread, sample, &frames);
    if (sample->pc)
        place_leaf(sample, event, &frames);
    uint64_t root =
        frames.user.is_complete ? 0 : push_frame(program, 0, cut_off_instruction(program));
    uint64_t leaf, stack = name_user_frames(thread, &frames.user, root, &leaf);
    for (size_t i = frames.kernel_count; i-- > 0;)
        stack = push_frame(program, stack, kernel_instruction(program, leaf = frames.kernel[i]));
    if (stack == root)
        return;
    event_set_id(event, COLUMN_STACK, stack);
    event_set(event, COLUMN_PC, leaf);
}
