#include "locate/addresses.h"

#include "locate/thread_code.h"
#include "program/code.h"

// A wrong address is worse than none.
static void pass_derived(struct locator *locator, enum entry_kind kind, struct thread *thread,
                         struct sighting *sighting) {
    struct isa_access *access = &sighting->access;
    if (access->has_address && (!thread || !space_holds(thread_space(thread), access->address))) {
        access->has_address = false;
        access->reason = REASON_UNMAPPED;
    }
    if (access->has_address &&
        space_is_agents_access(thread_space(thread), access->pc, access->address)) {
        *access =
            (struct isa_access){.pc = access->pc, .access_known = true, .reason = REASON_NO_ACCESS};
        event_unset(&sighting->event, COLUMN_SIZE);
    }
    event_unset(&sighting->event, COLUMN_REASON);
    isa_fill_event(access, &sighting->event);
    locator_pass(locator, kind, sighting->time, sighting);
}

void locate_resampled(struct locator *locator, struct sighting *sighting) {
    struct thread *thread = program_find_thread(locator->program, sighting->tid);
    if (thread && space_id(thread_space(thread)) != sighting->event.values[COLUMN_SPACE])
        thread = NULL;
    pass_derived(locator, ENTRY_RESAMPLED, thread, sighting);
}

static bool is_in_kernel(const struct sighting *sighting) {
    return event_get(&sighting->event, COLUMN_FLAGS, 0) & FLAG_KERNEL;
}

static bool can_decode(const struct locator *locator, const struct sighting *sighting) {
    return locator->decoder && sighting->stack.user.known && !is_in_kernel(sighting) &&
           !sighting->is_guests;
}

void locate_timed_sample(struct locator *locator, struct sighting *sighting) {
    struct thread *thread = sighting_thread(sighting, locator->program);
    if (!can_decode(locator, sighting)) {
        event_set(&sighting->event, COLUMN_REASON,
                  is_in_kernel(sighting) ? REASON_KERNEL : REASON_UNSUPPORTED);
        locator_pass(locator, ENTRY_SAMPLE, sighting->time, sighting);
        return;
    }
    const struct user_state *user = &sighting->stack.user;
    uint64_t stack_pointer = user->registers[locator->registers->stack_pointer];
    sighting->thread_pointer = thread_pointer(thread);
    struct isa_code code = thread_code(thread);
    struct isa_sample sample = {.registers = user->registers,
                                .thread_pointer = sighting->thread_pointer,
                                .stack = user->stack ? user->stack - sighting->red_zone : NULL,
                                .stack_address = stack_pointer - sighting->red_zone,
                                .stack_size = user->stack_size + sighting->red_zone};
    isa_derive(locator->decoder, &code, &sample, &sighting->access);
    pass_derived(locator, ENTRY_SAMPLE, thread, sighting);
}

static void classify(struct locator *locator, const struct thread *thread,
                     struct sighting *sighting) {
    struct event *event = &sighting->event;
    struct isa_code code = thread_code(thread);
    struct isa_access access;
    isa_classify(locator->decoder, &code, event->values[COLUMN_PC],
                 &(struct isa_sample){sighting->stack.user.registers}, &access);
    isa_fill_motion(&access, event);
    if (access.spin)
        event_add_flag(event, FLAG_SPIN);
    if (!access.access_known || !access.access)
        return;
    if (access.size)
        event_set(event, COLUMN_SIZE, access.size);
    unsigned told = (unsigned)event_get(event, COLUMN_ACCESS, access.access);
    event_set(event, COLUMN_ACCESS, told | (access.access & ACCESS_ATOMIC));
}

void locate_sample(struct locator *locator, struct sighting *sighting, bool is_precise) {
    if (is_precise && locator->decoder && !is_in_kernel(sighting) && !sighting->is_guests)
        classify(locator, sighting_thread(sighting, locator->program), sighting);
    locator_pass(locator, ENTRY_SAMPLE, sighting->time, sighting);
}
