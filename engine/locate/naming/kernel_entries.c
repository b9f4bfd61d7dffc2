#include "locate/naming/kernel_entries.h"

#include "base/clock.h"
#include "isa/system_call.h"
#include "locate/registers.h"
#include "locate/thread_code.h"
#include "runtimes/kernel/calls.h"
#include "runtimes/kernel/locks.h"
#include "runtimes/runtimes.h"

#include <string.h>

enum {
    KERNEL_FRAMES = 64,
    WRAPPER_DEPTH = 6,
    REMEMBERED = 1 << 16,
    // A place polls while its score is so high. A call that finds nothing adds one, so a loop that
    // reads until EAGAIN, and so finds something every other time, stays below.
    POLLING_SCORE = 4,
    HIGHEST_SCORE = 16,
    COST_OF_FINDING = 4,
};

// Samples at a call's return come further apart than this when the call sleeps until its timeout.
#define POLLING_GAP (50 * MILLISECOND)

struct told_by_names {
    const char *call; // by the kernel's frames; NULL for an interrupt, or without any
    struct kernel_lock_use use;
    uint64_t user_stack;
};

struct calling_place {
    unsigned score;
    uint64_t returned_at;
};

void kernel_entries_deinit(struct kernel_entries *entries) {
    isa_decoder_destroy(TAKE(entries->decoder));
    map_free_pointers(&entries->stacks);
    map_free_pointers(&entries->places);
}

static const struct instruction_row *leaf_of(const struct catalog *catalog, uint64_t stack) {
    return catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction);
}

static const char *function_of(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    return catalog_function(catalog, catalog_outermost_frame(catalog, instruction)->function)->name;
}

uint64_t user_part_of(const struct catalog *catalog, uint64_t stack) {
    while (leaf_of(catalog, stack)->address >> 63)
        stack = catalog_stack(catalog, stack)->caller;
    return stack;
}

void event_set_call(struct event *event, struct catalog *catalog, const char *call) {
    event_set(event, COLUMN_SYSCALL, catalog_intern_syscall(catalog, &(struct syscall_row){call}));
}

const char *call_of_event(const struct catalog *catalog, const struct event *event) {
    return catalog_syscall(catalog, event_get(event, COLUMN_SYSCALL, 0))->name;
}

// The outermost frame that tells decides, as a call may itself take a page fault.
static const char *call_in(const char *const *functions, size_t count) {
    const char *call = NULL;
    while (count--) {
        const char *served = call_of_kernel_function(functions[count]);
        if (!served || (call && !strcmp(served, PAGE_FAULT)))
            continue;
        call = served;
        if (strcmp(call, UNKNOWN_CALL) != 0)
            break;
    }
    return call;
}

static const char *wrapper_in(const struct catalog *catalog, uint64_t stack) {
    for (size_t depth = 0; stack && depth < WRAPPER_DEPTH; depth++) {
        const char *function = function_of(catalog, stack), *call = call_of_wrapper(function);
        if (call &&
            (is_runtime_library(catalog_module(catalog, leaf_of(catalog, stack)->module)->path) ||
             strpbrk(function, "._")))
            return call;
        stack = catalog_stack(catalog, stack)->caller;
    }
    return NULL;
}

static void *remembered(struct map *map, uint64_t key, size_t size, bool *is_new) {
    if (map->count >= REMEMBERED)
        map_free_pointers(map);
    struct map_entry *entry = map_insert(map, key, 0, is_new);
    return entry->pointer = entry->pointer ?: allocate(1, size);
}

static const struct told_by_names *read_names(struct kernel_entries *entries,
                                              const struct catalog *catalog, uint64_t stack) {
    bool is_new;
    struct told_by_names *told = remembered(&entries->stacks, stack, sizeof *told, &is_new);
    if (!is_new)
        return told;
    told->user_stack = user_part_of(catalog, stack);
    const char *functions[KERNEL_FRAMES];
    size_t count = 0;
    for (; stack != told->user_stack && count < KERNEL_FRAMES;
         stack = catalog_stack(catalog, stack)->caller)
        functions[count++] = function_of(catalog, stack);
    told->call = call_in(functions, count);
    told->use = kernel_lock_use_of(functions, count);
    return told;
}

static struct isa_sample sample_of(const struct kernel_entries *entries,
                                   const struct user_state *user) {
    return (struct isa_sample){.registers = user->registers,
                               .stack = user->stack,
                               .stack_address =
                                   user->registers[register_names_of(entries->isa)->stack_pointer],
                               .stack_size = user->stack_size};
}

static bool follows_call(struct kernel_entries *entries, struct thread *thread,
                         const struct user_state *user, struct isa_system_call *call) {
    *call = (struct isa_system_call){0};
    if (!entries->isa || ~user->known & isa_register_mask(entries->isa))
        return false;
    entries->decoder = entries->decoder ?: isa_decoder_create(entries->isa);
    struct isa_code code = thread_code(thread);
    struct isa_sample sample = sample_of(entries, user);
    return isa_find_system_call(entries->decoder, &code, &sample, call);
}

// NULL for a thread that an interrupt took into the kernel.
static const char *name_call(const struct kernel_entries *entries, const struct catalog *catalog,
                             const struct told_by_names *told, bool is_after_call,
                             uint64_t number) {
    if (told->call && !strcmp(told->call, PAGE_FAULT))
        return PAGE_FAULT;
    if (entries->isa == isa_host() && call_of_number(number))
        return call_of_number(number);
    if (told->call && strcmp(told->call, UNKNOWN_CALL) != 0)
        return told->call;
    return told->call || is_after_call ? wrapper_in(catalog, told->user_stack) ?: UNKNOWN_CALL
                                       : NULL;
}

static void note_result(struct calling_place *place, uint64_t time, bool found_nothing) {
    if (time - place->returned_at > POLLING_GAP)
        place->score = 0;
    place->returned_at = time;
    if (found_nothing)
        place->score += place->score < HIGHEST_SCORE;
    else
        place->score -= (unsigned)min_u64(place->score, COST_OF_FINDING);
}

static void mark_polling(struct kernel_entries *entries, struct thread *thread,
                         struct sighting *sighting) {
    struct event *event = &sighting->event;
    event_add_flag(event, FLAG_SPIN);
    if (!entries->decoder || event_has(event, COLUMN_VADDR) ||
        ~sighting->stack.user.known & isa_register_mask(entries->isa))
        return;
    struct isa_code code = thread_code(thread);
    struct isa_sample sample = sample_of(entries, &sighting->stack.user);
    uint64_t polled = isa_polled_round_call(entries->decoder, &code, &sample);
    if (!polled || !space_holds(thread_space(thread), polled))
        return;
    event_set(event, COLUMN_VADDR, polled);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    event_unset(event, COLUMN_REASON);
}

bool explain_sample(struct kernel_entries *entries, struct catalog *catalog, struct thread *thread,
                    struct sighting *sighting) {
    struct event *event = &sighting->event;
    bool in_kernel = event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL;
    struct isa_system_call found = {0};
    bool is_after_call = (in_kernel || !event_has(event, COLUMN_VADDR)) &&
                         follows_call(entries, thread, &sighting->stack.user, &found);
    if (!in_kernel && !is_after_call)
        return false;
    const struct told_by_names *told =
        read_names(entries, catalog, event_get(event, COLUMN_STACK, 0));
    const char *call = name_call(entries, catalog, told, is_after_call,
                                 found.has_number ? found.number : NO_NUMBER);
    bool polls = false;
    if (call) {
        event_set_call(event, catalog, call);
        struct calling_place *place =
            remembered(&entries->places, told->user_stack, sizeof *place, NULL);
        if (!in_kernel)
            note_result(place, sighting->time, call_found_nothing(call, found.result));
        polls = call_yields(call) || (place->score >= POLLING_SCORE &&
                                      sighting->time - place->returned_at <= POLLING_GAP);
    }
    if (polls && call_yields(call))
        mark_polling(entries, thread, sighting);
    else if (polls || told->use.stage == STAGE_WAITING)
        event_add_flag(event, FLAG_SPIN);
    if (!polls && told->use.stage != STAGE_NO_LOCK)
        event_set(event, COLUMN_KERNEL_LOCK, told->use.lock);
    return !in_kernel;
}

void explain_entry(struct kernel_entries *entries, struct catalog *catalog, struct thread *thread,
                   const struct user_state *user, uint64_t number, struct event *event) {
    const struct told_by_names *told =
        read_names(entries, catalog, event_get(event, COLUMN_STACK, 0));
    struct isa_system_call found = {0};
    bool is_after_call = number != NO_NUMBER || follows_call(entries, thread, user, &found);
    const char *call =
        name_call(entries, catalog, told, is_after_call, found.has_number ? found.number : number);
    if (call)
        event_set_call(event, catalog, call);
    if (told->use.stage == STAGE_WAITING)
        event_set(event, COLUMN_KERNEL_LOCK, told->use.lock);
}
