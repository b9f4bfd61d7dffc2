// Derives and checks a sample's address, and finds its page.
#include "collect/host.h"
#include "collect/locator.h"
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

static struct thread *thread_of(struct locator *locator, struct capture *capture) {
    struct thread *thread = program_thread(locator->program, capture->pid, capture->tid,
                                           capture->event.values[COLUMN_TSTAMP]);
    thread_stamp(thread, &capture->event);
    if (capture->thread_pointer)
        thread_set_pointer(thread, capture->thread_pointer);
    return thread;
}

// After an exec, /proc shows another address space under the same id.
static void find_page(struct locator *locator, struct capture *capture) {
    bool is_gone = map_find(&locator->execs_ahead, capture->pid, 0);
    if (event_has(&capture->event, COLUMN_VADDR))
        pages_describe(locator->pages, capture->pid, is_gone ? 0 : capture->tid,
                       locator_tstamp(locator, monotonic_now()), &capture->event);
}

// A wrong address is worse than none.
static void pass_derived(struct locator *locator, enum entry_kind kind, struct thread *thread,
                         struct capture *capture, struct isa_access *access) {
    if (access->has_address && (!thread || !space_holds(thread_space(thread), access->address))) {
        access->has_address = false;
        access->reason = REASON_UNMAPPED;
    }
    if (access->has_address &&
        space_is_agents_access(thread_space(thread), access->pc, access->address)) {
        *access =
            (struct isa_access){.pc = access->pc, .access_known = true, .reason = REASON_NO_ACCESS};
        event_unset(&capture->event, COLUMN_SIZE);
    }
    event_unset(&capture->event, COLUMN_REASON);
    isa_fill_event(access, &capture->event);
    find_page(locator, capture);
    struct sighting *sighting = locator_pass_sighting(locator, kind, capture);
    if (!sighting)
        return;
    sighting->access = *access;
    sighting->is_incomplete =
        kind == ENTRY_SAMPLE && access->wants_breakpoint && locator->resampler;
    if (sighting->is_incomplete)
        resampler_hold(locator->resampler, &(struct held_sample){.event = capture->event,
                                                                 .access = *access,
                                                                 .pid = capture->pid,
                                                                 .tid = capture->tid});
}

void locate_resampled(void *context, struct held_sample *sample) {
    struct locator *locator = context;
    struct thread *thread = program_find_thread(locator->program, sample->tid);
    if (thread && space_id(thread_space(thread)) != sample->event.values[COLUMN_SPACE])
        thread = NULL;
    struct capture capture = {.pid = sample->pid, .tid = sample->tid, .event = sample->event};
    pass_derived(locator, ENTRY_RESAMPLED, thread, &capture, &sample->access);
}

static bool is_in_kernel(const struct capture *capture) {
    return event_get(&capture->event, COLUMN_FLAGS, 0) & FLAG_KERNEL;
}

static bool can_decode(const struct locator *locator, const struct capture *capture) {
    return locator->decoder && capture->stack.user.known && !is_in_kernel(capture);
}

void locate_timed_sample(struct locator *locator, struct capture *capture) {
    struct thread *thread = thread_of(locator, capture);
    bool is_clock = capture->event.values[COLUMN_KIND] == KIND_CLOCK;
    if (!can_decode(locator, capture))
        event_set(&capture->event, COLUMN_REASON,
                  is_in_kernel(capture) ? REASON_KERNEL : REASON_UNSUPPORTED);
    if (!can_decode(locator, capture) || (is_clock && !locator->options.clock_gives_addresses)) {
        locator_pass_sighting(locator, ENTRY_SAMPLE, capture);
        return;
    }
    const struct user_state *user = &capture->stack.user;
    capture->thread_pointer = thread_pointer(thread);
    struct isa_code code = code_of(thread);
    struct isa_sample sample = {.registers = user->registers,
                                .thread_pointer = capture->thread_pointer,
                                .stack = user->stack ? user->stack - capture->red_zone : NULL,
                                .stack_address =
                                    user->registers[HOST_STACK_POINTER] - capture->red_zone,
                                .stack_size = user->stack_size + capture->red_zone};
    struct isa_access access;
    isa_derive(locator->decoder, &code, &sample, &access);
    pass_derived(locator, ENTRY_SAMPLE, thread, capture, &access);
}

static void classify(struct locator *locator, const struct thread *thread, struct event *event) {
    struct isa_code code = code_of(thread);
    struct isa_access access;
    isa_classify(locator->decoder, &code, event->values[COLUMN_PC], &access);
    if (access.spin)
        event_add_flag(event, FLAG_SPIN);
    if (!access.access_known || !access.access)
        return;
    if (access.size)
        event_set(event, COLUMN_SIZE, access.size);
    unsigned told = (unsigned)event_get(event, COLUMN_ACCESS, access.access);
    event_set(event, COLUMN_ACCESS, told | (access.access & ACCESS_ATOMIC));
}

void locate_event(struct locator *locator, enum entry_kind kind, struct capture *capture,
                  bool is_precise) {
    struct thread *thread = thread_of(locator, capture);
    if (is_precise && can_decode(locator, capture))
        classify(locator, thread, &capture->event);
    find_page(locator, capture);
    locator_pass_sighting(locator, kind, capture);
}
