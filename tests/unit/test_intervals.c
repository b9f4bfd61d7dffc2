// Thread states from switches that the test makes up, whole and in windows.
#include "support/made_up_experiment.h"
#include "support/unit.h"

#include "locate/naming/namer.h"
#include "runtimes/runtimes.h"
#include "store/facts.h"

#include <string.h>

#define STEP (100 * MICROSECOND)
#define WINDOW (20 * MILLISECOND)
#define LENGTH (20 * SECOND)

enum {
    PID = 500,
    THREADS = 12,
    STEPS_PER_SAMPLE = 10,
};

struct actor {
    enum activity activity;
    uint64_t until;
};

struct play {
    struct namer namer;
    struct actor actors[THREADS];
    uint64_t seed, blocked, preempted;
};

// The first thread sleeps throughout. The others run, and then sleep or are preempted, each at a
// pace of its own: from far quicker than a window to slower.
static void act(struct play *play, uint32_t thread, uint64_t now, bool is_recorded) {
    struct actor *actor = &play->actors[thread];
    if (now >= actor->until) {
        bool is_out = actor->activity == ACTIVITY_RUNNING;
        bool is_preemption = is_out && thread && !random_below(&play->seed, 3);
        uint64_t steps = 1 + random_below(&play->seed, is_out ? 3 * thread * thread + 1 : 20);
        actor->activity = !is_out         ? ACTIVITY_RUNNING
                          : is_preemption ? ACTIVITY_PREEMPTED
                                          : ACTIVITY_BLOCKED;
        actor->until = thread ? now + steps * STEP : UINT64_MAX;
        if (is_recorded)
            intervals_switch(play->namer.intervals,
                             &(struct context_switch){PID, PID + thread, 0, is_out, is_preemption},
                             now);
    }
    if (actor->activity == ACTIVITY_RUNNING && now / STEP % STEPS_PER_SAMPLE == 0)
        intervals_saw_running(play->namer.intervals, PID + thread);
    play->blocked += actor->activity == ACTIVITY_BLOCKED ? STEP : 0;
    play->preempted += actor->activity == ACTIVITY_PREEMPTED ? STEP : 0;
}

static void perform(struct play *play, uint64_t one_in) {
    for (uint32_t thread = 0; thread < THREADS; thread++)
        play->actors[thread].activity = ACTIVITY_RUNNING;
    for (uint64_t now = 0; now < LENGTH; now += STEP) {
        uint64_t window = now / WINDOW % one_in;
        if (one_in > 1 && now % WINDOW == 0 && window < 2)
            intervals_set_window(play->namer.intervals, window ? 0 : one_in, now);
        for (uint32_t thread = 0; thread < THREADS; thread++)
            act(play, thread, now, window == 0);
        if (now % (250 * MILLISECOND) == 0)
            intervals_write_overdue(play->namer.intervals, now);
    }
    namer_finish(&play->namer, LENGTH);
}

static double total_of(struct analysis *analysis, const char *metric, const char *filter) {
    const char *row = rows_of(analysis, QUERY(BY("1"), .metrics = metric, .filter = filter));
    return strtod(strchr(row, '=') + 1, NULL);
}

static void check_totals(const char *name, uint64_t one_in, double margin) {
    struct writer *writer = begin_experiment(name);
    struct catalog *catalog = writer_catalog(writer);
    CLEANUP(program_cleanup)
    struct program *program =
        program_create(&(struct program_options){.catalog = catalog, .runtimes = runtimes});
    struct play play = {.namer.naming = {writer, catalog, program}, .seed = one_in};
    fact_set_text(catalog, FACT_STATES, "switches");
    play.namer.intervals = intervals_create(&play.namer.naming, STATES_SWITCHED);
    perform(&play, one_in);
    assert_ok(play.namer.naming.failure);
    namer_deinit(&play.namer);
    program_destroy(TAKE(program));
    end_experiment(writer);

    CLEANUP(analysis_cleanup) struct analysis *analysis = open_experiments(name, NULL);
    assert_float_equal(total_of(analysis, "blocked", "1") / (double)play.blocked, 1, margin);
    assert_float_equal(total_of(analysis, "preempted", "1") / (double)play.preempted, 1,
                       2 * margin);
    assert_float_equal(total_of(analysis, "blocked", "TID == 500") / LENGTH, 1, 0.001);
}

TEST(whole_switches_give_exact_totals) {
    check_totals("whole", 1, 1e-6);
}

TEST(switches_in_windows_give_totals_without_bias) {
    check_totals("halves", 2, 0.04);
    check_totals("fifths", 5, 0.06);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(whole_switches_give_exact_totals),
        cmocka_unit_test(switches_in_windows_give_totals_without_bias),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
