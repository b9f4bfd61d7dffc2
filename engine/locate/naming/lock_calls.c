#include "locate/naming/lock_calls.h"

#include "base/templates.h"
#include "runtimes/runtimes.h"

enum {
    LOCK_CALL_DEPTH = 4, // calls between a lock function and the system call, at most
    KIND_BITS = 8,
};

struct position { // one frame of a stack, which may be an inlined one
    uint64_t stack, frame;
};

static struct position leaf_of(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    return (struct position){stack, catalog_instruction(catalog, instruction)->frame};
}

static struct position outside(const struct catalog *catalog, struct position position) {
    uint64_t frame = catalog_frame(catalog, position.frame)->inlined_into;
    return frame ? (struct position){position.stack, frame}
                 : leaf_of(catalog, catalog_stack(catalog, position.stack)->caller);
}

static char *function_at(const struct catalog *catalog, struct position position) {
    uint64_t function = catalog_frame(catalog, position.frame)->function;
    return strip_templates(catalog_function(catalog, function)->name);
}

// The innermost lock function, or else the leaf.
static struct position find_lock_function(const struct catalog *catalog, uint64_t stack,
                                          enum wait_kind *kind) {
    size_t calls = 0;
    for (struct position at = leaf_of(catalog, stack); at.stack && calls < LOCK_CALL_DEPTH;
         at = outside(catalog, at)) {
        AUTO_FREE char *function = function_at(catalog, at);
        *kind = wait_kind_of_function(function);
        if (*kind != WAIT_FUTEX)
            return at;
        calls += !catalog_frame(catalog, at.frame)->inlined_into;
    }
    return leaf_of(catalog, stack);
}

static struct position find_call(const struct catalog *catalog, struct position start) {
    struct position call = start;
    for (struct position at = start; at.stack; at = outside(catalog, at)) {
        AUTO_FREE char *function = function_at(catalog, at);
        if (wait_kind_of_function(function) != WAIT_FUTEX || is_lock_wrapper(function) ||
            wait_kind_of_function(stack_leaf_function(catalog, at.stack)->name) != WAIT_FUTEX)
            call = outside(catalog, at);
        else if (!is_standard_function(function))
            break;
    }
    return call;
}

// A call inside inlined frames becomes an instruction of its own, without those.
static uint64_t stack_ending_at(struct catalog *catalog, struct position position) {
    struct stack_row stack = *catalog_stack(catalog, position.stack);
    struct instruction_row call = *catalog_instruction(catalog, stack.instruction);
    if (call.frame == position.frame)
        return position.stack;
    call.frame = position.frame;
    stack.instruction = catalog_intern_instruction(catalog, &call);
    return catalog_intern_stack(catalog, &stack);
}

static uint64_t shorten(struct catalog *catalog, uint64_t stack, bool is_traced,
                        enum wait_kind *kind) {
    if (!is_traced && ASK_RUNTIMES(runtimes, wait_of_stack, catalog, stack, kind))
        return stack;
    struct position call = find_call(catalog, is_traced ? leaf_of(catalog, stack)
                                                        : find_lock_function(catalog, stack, kind));
    bool is_root = !catalog_stack(catalog, call.stack)->caller; // as of a stack that was cut off
    return is_root ? stack : stack_ending_at(catalog, call);
}

enum wait_kind end_stack_at_lock_call(struct naming *naming, struct event *event) {
    struct catalog *catalog = naming->catalog;
    uint64_t stack = event_get(event, COLUMN_STACK, 0);
    enum wait_kind kind = WAIT_FUTEX;
    if (!stack)
        return kind;
    bool is_traced = event_has(event, COLUMN_WAIT_KIND); // so libc's frames are not there
    uint64_t *known = &map_insert(&naming->lock_calls, stack, is_traced, NULL)->number;
    if (!*known) {
        *known = shorten(catalog, stack, is_traced, &kind) << KIND_BITS;
        *known |= kind;
    }
    uint64_t shorter = *known >> KIND_BITS;
    event_set(event, COLUMN_STACK, shorter);
    if (catalog_stack(catalog, shorter)->caller != catalog_stack(catalog, stack)->caller)
        event_unset(event, COLUMN_PC);
    return (enum wait_kind)(*known % (1 << KIND_BITS));
}

static bool is_inside_call(const struct catalog *catalog, struct position at) {
    const struct function_row *function =
        catalog_function(catalog, catalog_frame(catalog, at.frame)->function);
    return is_runtime_library(catalog_module(catalog, function->module)->path) ||
           wait_kind_of_function(function->name) != WAIT_FUTEX;
}

void end_stack_at_own_call(struct naming *naming, struct event *event) {
    enum {
        EXPLAINED = 2
    }; // apart from the other two kinds of key
    struct catalog *catalog = naming->catalog;
    uint64_t stack = event_get(event, COLUMN_STACK, 0);
    uint64_t *known = &map_insert(&naming->lock_calls, stack, EXPLAINED, NULL)->number;
    if (!*known) {
        struct position at = leaf_of(catalog, stack);
        while (at.stack && is_inside_call(catalog, at))
            at = outside(catalog, at);
        *known = catalog_stack(catalog, at.stack)->caller ? stack_ending_at(catalog, at) : stack;
    }
    event_set_id(event, COLUMN_STACK, *known);
    if (*known != stack)
        event_unset(event, COLUMN_PC);
}
