// The budget, and how a source's pace and the fine clock follow a load that the test makes up.
#include "support/unit.h"

#include "base/array.h"
#include "base/clock.h"
#include "collect/pacing/overdraft.h"
#include "collect/pacing/pace.h"
#include "collect/pacing/pacer.h"
#include "collect/pacing/short_threads.h"
#include "collect/sources/table.h"

#include <math.h>

#define PASS (10 * MILLISECOND)
#define COST (10 * MICROSECOND)

#define assert_near(value, expected, margin)                                                       \
    do {                                                                                           \
        if (fabs((double)(value) / (double)(expected)-1) > (margin))                               \
            fail_msg("%s is %g, not about %g", #value, (double)(value), (double)(expected));       \
    } while (0)

// Returns the CPUs that each spender got, when all take what they can for ten seconds.
static double greedy_spending(size_t spenders, double share, double busy_cpus) {
    struct budget budget = {.fraction = 0.04};
    for (size_t index = 0; index < spenders; index++)
        budget_add(&budget, "greedy", share, 2 * MILLISECOND);
    for (uint64_t now = SECOND; now < 11 * SECOND; now += PASS) {
        budget_review(&budget, now, busy_cpus, 1);
        for (size_t index = 0; index < spenders; index++)
            while (spender_take(&budget.spenders[index], COST))
                continue;
    }
    return (double)budget.spenders[spenders - 1].spent / (10.0 * SECOND);
}

TEST(spenders_get_their_shares_and_together_no_more_than_the_budget) {
    assert_near(greedy_spending(1, 0.5, 1), 0.02, 0.05);
    assert_near(greedy_spending(4, 0.5, 1), 0.01, 0.05);
}

TEST(what_slows_switches_is_barred_while_they_abound) {
    struct budget budget = {.fraction = 0.04, .switch_rate = 40000.0 / SECOND};
    struct spender *slowing = budget_add(&budget, "slowing", 0.25, MILLISECOND);
    struct spender *other = budget_add(&budget, "other", 0.25, MILLISECOND);
    slowing->slows_switches = true;
    budget_review(&budget, SECOND, 1, 1);
    assert_false(spender_take(slowing, COST));
    assert_true(spender_take(other, COST));
    budget.switch_rate = 1000.0 / SECOND;
    budget_review(&budget, SECOND + PASS, 1, 1);
    assert_true(spender_take(slowing, COST));
}

TEST(the_budget_grows_with_the_program_up_to_a_bound) {
    assert_near(greedy_spending(1, 0.5, 0), 0.02, 0.05);
    assert_near(greedy_spending(1, 0.5, 8), 0.16, 0.05);
    assert_near(greedy_spending(1, 0.5, 192), 0.32, 0.05);
}

struct load {
    struct budget budget;
    struct pace pace;
    uint64_t now, counted;      // events since the last record
    uint64_t records, estimate; // in the last run
};

static void run_load(struct load *load, uint64_t length, uint64_t per_second) {
    struct pace *pace = &load->pace;
    load->records = load->estimate = 0;
    for (uint64_t end = load->now + length; load->now < end;) {
        load->counted += per_second * PASS / SECOND;
        uint64_t records = load->counted / pace->one_in;
        load->counted %= pace->one_in;
        load->records += records;
        load->estimate += records * pace->one_in;
        pace->events += records * pace->one_in;
        pace->time_on += PASS;
        spender_charge(pace->spender, records * COST);
        budget_review(&load->budget, load->now += PASS, 1, 1);
        pace_decide(pace, load->now, 1, 250 * MILLISECOND);
    }
}

TEST(a_flood_is_thinned_to_its_grant_and_whole_again_after_it) {
    struct load load = {.budget.fraction = 0.01, .now = SECOND}; // 1,000 records a second
    load.pace = pace_of(budget_add(&load.budget, "source", 1, 10 * MILLISECOND), COST);
    run_load(&load, 5 * SECOND, 900);
    run_load(&load, PASS, 50000); // a burst, paid from what was saved
    assert_int_equal(load.pace.one_in, 1);
    run_load(&load, PASS, 200000);
    assert_true(load.pace.one_in > 100);
    run_load(&load, 20 * SECOND, 200000);
    assert_in_range(load.records, 15000, 21000);
    assert_near(load.estimate, 20 * 200000, 0.001);
    run_load(&load, SECOND, 500);
    assert_int_equal(load.pace.one_in, 1);
}

// Threads live one after another. Returns the part of the sampled time that lies in their first
// third, and sets the part of all their time that was sampled.
static double sample_threads(uint64_t life, double *sampled) {
    CLEANUP(short_threads_deinit)
    struct short_threads threads = {.clock_period = MILLISECOND, .interrupt_cost = MICROSECOND};
    uint64_t fine = 0, early = 0, all = 0, now = 0;
    for (uint32_t tid = 1; now < 20 * SECOND; tid++, now += life) {
        uint64_t next_fine = fine ?: UINT64_MAX, next = MILLISECOND;
        for (uint64_t age; (age = min_u64(next_fine, next)) < life;) {
            bool is_fine = age == next_fine;
            uint64_t period = is_fine ? fine : MILLISECOND;
            uint64_t weight = short_threads_weigh(&threads, tid, is_fine, period);
            *(is_fine ? &next_fine : &next) += period;
            early += age < life / 3 ? weight : 0;
            all += weight;
        }
        short_threads_saw_exit(&threads, tid);
        if ((now + life) / PASS != now / PASS)
            fine = short_threads_review(&threads, now + life);
    }
    *sampled = (double)all / (double)now;
    return (double)early / (double)all;
}

TEST(short_threads_are_sampled_evenly_over_their_lives) {
    static const uint64_t lives[] = {300, 900, 2200, 5500, 100000}; // us
    for (size_t index = 0; index < COUNT_OF(lives); index++) {
        double sampled, early = sample_threads(lives[index] * MICROSECOND, &sampled);
        assert_near(early, 1.0 / 3, 0.09);
        assert_near(sampled, 1, 0.03);
    }
}

struct server { // in CPUs; the costs are those of a whole recording
    double busy, idle, recorder, in_program;
};

// Returns what the recording cost over so many seconds, as a part of the server's CPU time.
static double record_server(struct overdraft *overdraft, struct server server, double seconds) {
    const double review = 250.0 * MILLISECOND;
    struct running_totals totals = overdraft->reviewed, first = totals;
    for (int left = (int)(seconds * SECOND / review); left > 0; left--) {
        double kept = review / (double)overdraft->one_in;
        totals.time += (uint64_t)review;
        totals.busy += (uint64_t)(server.busy * review);
        totals.idle += (uint64_t)(server.idle * review);
        totals.recorder += (uint64_t)(server.recorder * kept);
        totals.in_program += (uint64_t)(server.in_program * kept);
        totals.samples += (uint64_t)(server.busy * kept / MILLISECOND);
        overdraft_review(overdraft, &totals);
    }
    return (double)(totals.recorder - first.recorder + totals.in_program - first.in_program) /
           (double)(totals.busy - first.busy);
}

#define OVERDRAFT struct overdraft overdraft = overdraft_of(0.05, &(struct running_totals){0})

TEST(a_dear_recording_settles_at_its_overhead_and_recovers) {
    static const struct server servers[] = {{2, 0, 0.15, 0.05}, {64, 0, 1, 7}, {1, 7, 0, 0.12}};
    for (size_t index = 0; index < COUNT_OF(servers); index++) {
        OVERDRAFT;
        record_server(&overdraft, servers[index], 10);
        assert_near(record_server(&overdraft, servers[index], 30), 0.05, 0.05);
        record_server(&overdraft, (struct server){servers[index].busy}, 2);
        assert_int_equal(overdraft.one_in, 1);
    }
}

TEST(the_recorder_is_free_on_an_idle_cpu) {
    OVERDRAFT;
    assert_near(record_server(&overdraft, (struct server){2, 1, 0.5, 0.05}, 60), 0.275, 0.001);
}

TEST(a_short_recording_is_whole_and_a_long_one_keeps_a_quarter) {
    OVERDRAFT;
    struct server dear = {1, 0, 0.5, 0.5};
    assert_near(record_server(&overdraft, dear, 1.5), 1, 0.001);
    assert_near(record_server(&overdraft, dear, 20), 0.25, 0.001);
}

// One busy CPU for 40 s, on a machine whose interrupts cost three times the overhead.
static void sample_at_a_high_price(bool is_per_cpu) {
    struct sampler sampler = {.wishes = {.rate = 1000, .interrupt_cost = 150 * MICROSECOND}};
    ARRAY_PUSH(&sampler.sources.list,
               {&clock_source, &sampler.wishes, .attr.sample_period = MILLISECOND,
                .meaning.fixed_period = MILLISECOND, .is_per_cpu = is_per_cpu});
    const struct source *clock = sampler.sources.list.items;
    struct budget budget = {.fraction = 0.05};
    struct pacer *pacer = pacer_create(&sampler, &budget);
    pacer_pause(pacer, false);
    uint64_t start = monotonic_now(), weighed = 0, samples = 0, ticks = 0;
    for (uint64_t ms = 1; ms <= 40000; ms++) {
        struct perf_record record = {.time = start + ms * MILLISECOND};
        if (clock->is_enabled && ++ticks >= (is_per_cpu ? pacer_thinning(pacer) : 1)) {
            pacer_count(pacer, clock, record.time, true);
            weighed += pacer_weigh(pacer, clock, &record);
            samples++;
            ticks = 0;
        }
        CLEANUP(run_deinit) struct run notices = {0};
        if (ms * MILLISECOND % PASS == 0)
            pacer_review(pacer, record.time + 1, &notices);
    }
    assert_near(weighed, 40 * SECOND, 0.03);
    assert_near(samples, 1500 + 38500 / 3.0, 0.1);
    assert_near(pacer_busy_cpus(pacer), 1, 0.1);
    pacer_destroy(pacer);
    sources_deinit(&sampler.sources);
}

TEST(a_thinned_clock_keeps_the_total_time) {
    sample_at_a_high_price(true);
    sample_at_a_high_price(false);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(spenders_get_their_shares_and_together_no_more_than_the_budget),
        cmocka_unit_test(what_slows_switches_is_barred_while_they_abound),
        cmocka_unit_test(the_budget_grows_with_the_program_up_to_a_bound),
        cmocka_unit_test(a_flood_is_thinned_to_its_grant_and_whole_again_after_it),
        cmocka_unit_test(short_threads_are_sampled_evenly_over_their_lives),
        cmocka_unit_test(a_dear_recording_settles_at_its_overhead_and_recovers),
        cmocka_unit_test(a_thinned_clock_keeps_the_total_time),
        cmocka_unit_test(the_recorder_is_free_on_an_idle_cpu),
        cmocka_unit_test(a_short_recording_is_whole_and_a_long_one_keeps_a_quarter),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
