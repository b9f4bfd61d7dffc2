#include "collect/samples.h"

#include "collect/host.h"
#include "collect/pages.h"
#include "program/code.h"

static bool function_at(void *space, uint64_t address, struct isa_function *function) {
    struct code code;
    if (!space_code(space, address, &code) || !code.is_function)
        return false;
    *function = (struct isa_function){.start = code.start,
                                      .size = code.end - code.start,
                                      .bytes = code.bytes,
                                      .file = code.identity,
                                      .file_address = code.link_start};
    return true;
}

static size_t read_constant(void *space, uint64_t address, void *bytes, size_t size) {
    while (size && !space_read_constant(space, address, bytes, size))
        size /= 2;
    return size;
}

static struct isa_code code_of(const struct thread *thread) {
    return (struct isa_code){thread_space(thread), function_at, read_constant};
}

const struct function_row *stack_leaf_function(const struct catalog *catalog, uint64_t stack) {
    uint64_t instruction = catalog_stack(catalog, stack)->instruction;
    const struct frame_row *frame =
        catalog_frame(catalog, catalog_instruction(catalog, instruction)->frame);
    while (frame->inlined_into)
        frame = catalog_frame(catalog, frame->inlined_into);
    return catalog_function(catalog, frame->function);
}

static void describe_page(struct collector *collector, const struct thread *thread,
                          struct event *event) {
    if (event_has(event, COLUMN_VADDR))
        pages_describe(collector->pages, thread_tid(thread),
                       collector_tstamp(collector, monotonic_now()), event);
}

void describe_address(struct collector *collector, struct thread *thread,
                      const struct data_clues *clues, struct event *event) {
    describe_page(collector, thread, event);
    collector_name_data(collector, thread, clues, event);
}

static void write_sample(struct collector *collector, const struct event *event) {
    struct collector_totals *totals = &collector->totals;
    totals->samples++;
    totals->with_address += event_has(event, COLUMN_VADDR);
    totals->kernel_samples += (event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL) != 0;
    if (event->values[COLUMN_KIND] == KIND_CLOCK)
        totals->cpu_time += event_get(event, COLUMN_PERIOD, 0);
    collector_write(collector, event);
}

// A wrong address is worse than none.
static void fill_checked(struct thread *thread, struct isa_access *access, struct event *event) {
    if (access->has_address && (!thread || !space_holds(thread_space(thread), access->address))) {
        access->has_address = false;
        access->reason = REASON_UNMAPPED;
    }
    event_unset(event, COLUMN_REASON);
    isa_fill_event(access, event);
}

static struct data_clues clues_of(const struct isa_access *access, struct user_state user) {
    return (struct data_clues){.user = user,
                               .has_base = access->has_base,
                               .base_register = access->base_register,
                               .displacement = access->displacement};
}

void collect_resampled(void *context, struct held_sample *sample) {
    struct collector *collector = context;
    struct thread *thread = program_find_thread(collector->program, sample->tid);
    if (thread && space_id(thread_space(thread)) != sample->event.values[COLUMN_SPACE])
        thread = NULL;
    fill_checked(thread, &sample->access, &sample->event);
    struct data_clues clues = clues_of(&sample->access, (struct user_state){0});
    if (thread)
        describe_address(collector, thread, &clues, &sample->event);
    write_sample(collector, &sample->event);
}

// Kernel code is not decoded, so its spin loops are told by name.
static bool spins_in_kernel(const struct catalog *catalog, const struct event *event) {
    const char *name = stack_leaf_function(catalog, event_get(event, COLUMN_STACK, 0))->name;
    return strstr(name, "_lock_slowpath") || strstr(name, "spin_on_owner") ||
           strcmp(name, "osq_lock") == 0;
}

static bool is_in_kernel(const struct event *event) {
    return event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL;
}

static void name_sampled_stack(struct collector *collector, struct thread *thread,
                               struct stack_sample *stack, struct event *event) {
    stack->pc = event_get(event, COLUMN_PC, 0);
    thread_name_stack(thread, stack, event);
    if (is_in_kernel(event) && spins_in_kernel(collector->catalog, event))
        event_add_flag(event, FLAG_SPIN);
}

// The sample landed on a function's first instruction, after the call that accessed memory.
static void name_callers_stack(struct collector *collector, struct thread *thread,
                               struct stack_sample *stack, struct event *event) {
    uint64_t call = event->values[COLUMN_PC];
    stack->pc = 0;
    thread_name_stack(thread, stack, event);
    uint64_t caller = catalog_stack(collector->catalog, event_get(event, COLUMN_STACK, 0))->caller;
    if (!catalog_stack(collector->catalog, caller)->caller) { // the unwinding got nowhere
        thread_name_stack(thread, &(struct stack_sample){.pc = call}, event);
        return;
    }
    event_set(event, COLUMN_STACK, caller);
    event_set(event, COLUMN_PC, call);
}

static void derive(struct collector *collector, struct thread *thread,
                   const struct user_state *user, size_t red_zone, struct isa_access *access) {
    struct isa_code code = code_of(thread);
    struct isa_sample sample = {.registers = user->registers,
                                .thread_pointer = thread_pointer(thread),
                                .stack = user->stack ? user->stack - red_zone : NULL,
                                .stack_address = user->registers[HOST_STACK_POINTER] - red_zone,
                                .stack_size = user->stack_size + red_zone};
    isa_derive(collector->decoder, &code, &sample, access);
}

void collect_timed_sample(struct collector *collector, struct thread *thread,
                          struct stack_sample *stack, size_t red_zone, struct event *event) {
    thread_stamp(thread, event);
    bool can_decode = collector->decoder && stack->user.known && !is_in_kernel(event);
    bool wants_address =
        collector->options.clock_gives_addresses || event->values[COLUMN_KIND] != KIND_CLOCK;
    if (!can_decode || !wants_address) {
        if (!can_decode)
            event_set(event, COLUMN_REASON,
                      is_in_kernel(event) ? REASON_KERNEL : REASON_UNSUPPORTED);
        name_sampled_stack(collector, thread, stack, event);
        write_sample(collector, event);
        return;
    }
    struct isa_access access;
    derive(collector, thread, &stack->user, red_zone, &access);
    fill_checked(thread, &access, event);
    describe_page(collector, thread, event); // before naming, which may take long
    if (access.in_caller)
        name_callers_stack(collector, thread, stack, event);
    else
        name_sampled_stack(collector, thread, stack, event);
    if (access.wants_breakpoint && collector->resampler) {
        resampler_hold(
            collector->resampler,
            &(struct held_sample){*event, access, thread_pid(thread), thread_tid(thread)});
        return;
    }
    struct data_clues clues = clues_of(&access, stack->user);
    collector_name_data(collector, thread, &clues, event);
    write_sample(collector, event);
}

static void classify(struct collector *collector, const struct thread *thread,
                     struct event *event) {
    struct isa_code code = code_of(thread);
    struct isa_access access;
    isa_classify(collector->decoder, &code, event->values[COLUMN_PC], &access);
    if (access.spin)
        event_add_flag(event, FLAG_SPIN);
    if (!access.access_known || !access.access)
        return;
    if (access.size)
        event_set(event, COLUMN_SIZE, access.size);
    unsigned told = (unsigned)event_get(event, COLUMN_ACCESS, access.access);
    event_set(event, COLUMN_ACCESS, told | (access.access & ACCESS_ATOMIC));
}

void collect_event_sample(struct collector *collector, struct thread *thread,
                          struct stack_sample *stack, bool is_precise, struct event *event) {
    thread_stamp(thread, event);
    if (is_precise && collector->decoder && stack->user.known && !is_in_kernel(event))
        classify(collector, thread, event);
    describe_page(collector, thread, event);
    name_sampled_stack(collector, thread, stack, event);
    collector_name_data(collector, thread, &(struct data_clues){.user = stack->user}, event);
    write_sample(collector, event);
}
