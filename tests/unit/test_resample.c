// Held samples, with real breakpoints in the test's own thread and a clock of its own.
#include "base/array.h"
#include "base/clock.h"
#include "collect/breakpoints/resample.h"
#include "isa/emit.h"
#include "support/unit.h"

#include <unistd.h>

#ifdef __x86_64__
#define FIRST_ARGUMENT 5
#else
#define FIRST_ARGUMENT 0
#endif
#define NO_SUCH_THREAD 0x7ffffff0

static volatile uint64_t last_argument;

static void take(uint64_t argument) {
    last_argument = argument;
}

static void (*volatile watched)(uint64_t) = take;

struct fixture {
    struct budget budget;
    struct debug_registers registers;
    struct resampler *resampler;
    number_list addresses; // of the completed samples; 0 for none
};

static void note(void *context, struct held_sample *sample) {
    struct fixture *fixture = context;
    ARRAY_PUSH(&fixture->addresses, sample->access.has_address ? sample->access.address : 0);
}

static int set_up(void **state) {
    struct fixture *fixture = *state = NEW(struct fixture);
    fixture->budget.fraction = 0.01;
    struct spender *spender = budget_add(&fixture->budget, "breakpoints", 1, 4 * MILLISECOND);
    fixture->resampler = resampler_create(isa_host(), spender, &fixture->registers, note, fixture);
    return 0;
}

static int tear_down(void **state) {
    struct fixture *fixture = *state;
    resampler_destroy(fixture->resampler);
    debug_registers_deinit(&fixture->registers);
    ARRAY_FREE(&fixture->addresses);
    free(fixture);
    return 0;
}

static void hold(struct fixture *fixture, uint32_t tid, uint64_t space, unsigned count) {
    struct held_sample sample = {.pid = getpid(), .tid = tid};
    sample.access =
        (struct isa_access){(uintptr_t)take, .reason = REASON_OVERWRITTEN, .wants_breakpoint = true,
                            .operand = operand_at(FIRST_ARGUMENT, 8)};
    event_set(&sample.event, COLUMN_SPACE, space);
    while (count--)
        resampler_hold(fixture->resampler, &sample);
}

static void each_sample_gets_a_hit_of_its_own(void **state) {
    struct fixture *fixture = *state;
    need("breakpoints");
    hold(fixture, gettid(), 1, 3);
    resampler_poll(fixture->resampler, SECOND);
    assert_int_equal(fixture->addresses.count, 0);
    for (uint64_t i = 1; i <= 5; i++)
        watched(i << 12);
    resampler_poll(fixture->resampler, SECOND + MILLISECOND);
    assert_int_equal(fixture->addresses.count, 3);
    assert_memory_equal(fixture->addresses.items, ((uint64_t[]){0x1008, 0x2008, 0x3008}), 24);
}

static void a_recent_hit_is_shared_only_within_its_address_space(void **state) {
    struct fixture *fixture = *state;
    need("breakpoints");
    hold(fixture, gettid(), 1, 2);
    resampler_poll(fixture->resampler, SECOND);
    watched(0x1000);
    hold(fixture, gettid(), 2, 1);
    resampler_flush(fixture->resampler, 0);
    assert_int_equal(fixture->addresses.count, 3);
    assert_memory_equal(fixture->addresses.items, ((uint64_t[]){0x1008, 0x1008, 0}), 24);
}

static void hits_stay_within_the_budget(void **state) {
    struct fixture *fixture = *state;
    need("breakpoints");
    uint64_t calls = 0;
    for (uint64_t now = SECOND; now < 2 * SECOND; now += MILLISECOND) {
        hold(fixture, gettid(), 1, 10);
        budget_review(&fixture->budget, now, 1, 1);
        resampler_poll(fixture->resampler, now);
        for (int i = 0; i < 20; i++)
            watched(++calls << 4);
    }
    resampler_flush(fixture->resampler, 0);
    uint64_t newest = 0, fresh = 0;
    ARRAY_EACH(address, &fixture->addresses) {
        assert_int_equal(*address % 16, 8);
        fresh += *address > newest;
        newest = max_u64(newest, *address);
    }
    assert_int_equal(fixture->addresses.count, 10000);
    assert_in_range(fresh, 200, 2000);
}

static void a_sample_is_not_held_for_ever(void **state) {
    struct fixture *fixture = *state;
    hold(fixture, NO_SUCH_THREAD, 1, 1);
    resampler_poll(fixture->resampler, SECOND);
    resampler_flush(fixture->resampler, getpid() + 1);
    assert_int_equal(fixture->addresses.count, 0);
    resampler_poll(fixture->resampler, SECOND + 250 * MILLISECOND);
    assert_int_equal(fixture->addresses.count, 1);
    assert_int_equal(fixture->addresses.items[0], 0);
}

static void a_flood_is_let_through_and_none_is_lost(void **state) {
    struct fixture *fixture = *state;
    for (uint32_t thread = 0; thread < 5000; thread++)
        hold(fixture, NO_SUCH_THREAD - thread, 1, 10);
    assert_true(fixture->addresses.count > 40000);
    resampler_flush(fixture->resampler, getpid());
    assert_int_equal(fixture->addresses.count, 50000);
}

#define CASE(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void) {
    const struct CMUnitTest tests[] = {
        CASE(each_sample_gets_a_hit_of_its_own),
        CASE(a_recent_hit_is_shared_only_within_its_address_space),
        CASE(hits_stay_within_the_budget),
        CASE(a_sample_is_not_held_for_ever),
        CASE(a_flood_is_let_through_and_none_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
