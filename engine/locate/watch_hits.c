#include "locate/watch_hits.h"

#include "base/array.h"
#include "base/cursor.h"
#include "locate/addresses.h"
#include "locate/thread_code.h"

#define NEAR_TOP_OF_STACK 64 // bytes

#ifdef __x86_64__
#define FIRES_AFTER_THE_STORE true
#else
#define FIRES_AFTER_THE_STORE false
#endif

struct watched {
    const struct locator *locator;
    uint64_t word, size;
};

// The decoder tells which of the word's bytes were written. Where it cannot, there is no SIZE.
static void pass_checked(void *context, enum entry_kind kind, uint64_t time, void *payload) {
    const struct watched *watched = context;
    struct sighting *sighting = payload;
    struct event *event = &sighting->event;
    const struct isa_access *access = &sighting->access;
    bool is_the_store = access->has_address && access->access & ACCESS_STORE &&
                        access->address < watched->word + watched->size &&
                        watched->word < access->address + access->size;
    if (!is_the_store) {
        uint64_t pc = sighting->registers[watched->locator->registers->program_counter];
        event_set(event, COLUMN_PC,
                  access->access & ACCESS_STORE ? access->pc : pc - FIRES_AFTER_THE_STORE);
        event_set(event, COLUMN_VADDR, watched->word);
        event_set(event, COLUMN_ORIGIN, ORIGIN_HARDWARE);
        event_set(event, COLUMN_ACCESS, ACCESS_STORE);
        event_unset(event, COLUMN_SIZE);
        event_unset(event, COLUMN_REASON);
        sighting->access = (struct isa_access){0};
    }
    event_unset(event, COLUMN_FLAGS);
    watched->locator->sink(watched->locator->context, kind, time, sighting);
}

void locate_watch_hit(const struct locator *locator, struct sighting *sighting, uint64_t word,
                      uint64_t size) {
    struct watched watched = {locator, word, size};
    struct locator checking = *locator;
    checking.sink = pass_checked;
    checking.context = &watched;
    event_set(&sighting->event, COLUMN_KIND, KIND_WATCH);
    if (FIRES_AFTER_THE_STORE)
        locate_timed_sample(&checking, sighting);
    else
        pass_checked(&watched, ENTRY_SAMPLE, sighting->time, sighting);
}

// A short function, such as a lock's, leaves its return address near the top of the stack, and
// most of its caller's registers as they were.
size_t guess_earlier_stores(const struct locator *locator, const struct sighting *sighting,
                            uint64_t *addresses, size_t most) {
    const struct thread *thread = program_find_thread(locator->program, sighting->tid);
    if (!thread || !locator->decoder || !sighting->stack.user.known)
        return 0;
    const struct user_state *user = &sighting->stack.user;
    struct isa_code code = thread_code(thread);
    struct isa_sample sample = {user->registers, sighting->thread_pointer};
    size_t count = isa_guess_earlier_stores(locator->decoder, &code, sighting->access.pc, &sample,
                                            addresses, most);
    struct cursor stack = cursor_over(user->stack, min_u64(user->stack_size, NEAR_TOP_OF_STACK));
    while (!count && cursor_left(&stack) >= sizeof(uint64_t)) {
        uint64_t word = cursor_u64(&stack);
        if (space_has_code_at(thread_space(thread), word))
            return isa_guess_earlier_stores(locator->decoder, &code, word, &sample, addresses,
                                            most);
    }
    return count;
}
