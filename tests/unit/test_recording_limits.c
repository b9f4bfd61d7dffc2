// Why the kernel refuses, on machines other than this one; and when switches make a storm.
#include "support/unit.h"

#include "collect/host/permissions.h"
#include "collect/sources/governor.h"

#include <errno.h>
#include <string.h>

static void assert_obstacle(struct obstacle obstacle, const char *cause, const char *remedy) {
    if (!obstacle.cause || !strstr(obstacle.cause, cause) || !strstr(obstacle.remedy, remedy))
        fail_msg("expected %s; %s, but got %s; %s", cause, remedy, obstacle.cause, obstacle.remedy);
}

TEST(each_refusal_has_its_true_cause) {
    static const struct {
        struct permissions permissions;
        enum perf_right right;
        const char *cause, *remedy;
    } cases[] = {
        {{{EACCES}, .paranoid = 3}, RIGHT_USER_MODE, "paranoid is 3", "paranoid=2"},
        {{{EACCES}, .paranoid = 4, .has_perfmon = true}, RIGHT_USER_MODE, "paranoid is 4", "sudo"},
        {{{EACCES}, .paranoid = 4, .is_root = true}, RIGHT_USER_MODE, "is 4", "add SYS_ADMIN"},
        {{{0, EACCES}, .paranoid = 2}, RIGHT_KERNEL_MODE, "paranoid is 2", "paranoid=1"},
        {{{0, EACCES}, .paranoid = 2, .is_root = true}, RIGHT_KERNEL_MODE, "is 2", "add PERFMON"},
        {{{0, 0, EACCES}, .paranoid = 1}, RIGHT_ALL_CPUS, "paranoid is 1", "paranoid=0"},
        {{{0, EACCES},
          .paranoid = 2,
          .is_root = true,
          .has_sys_admin = true,
          .in_user_namespace = true},
         RIGHT_KERNEL_MODE,
         "paranoid is 2",
         "outside this user namespace"},
        {{{EPERM}, .paranoid = 4, .is_filtered = true}, RIGHT_USER_MODE, "seccomp", "PERFMON"},
        {{{EACCES}, .paranoid = 2}, RIGHT_USER_MODE, "security module", "audit log"},
        {{{EACCES}, .paranoid = 3, .has_sys_admin = true}, RIGHT_USER_MODE, "security", "policy"},
        {{{ENOSYS}, .paranoid = NO_PARANOID_LEVEL}, RIGHT_USER_MODE, "no perf events", "CONFIG_"},
        {{{EMFILE}, .paranoid = 2}, RIGHT_USER_MODE, "open files", "ulimit -n"},
    };
    for (size_t index = 0; index < COUNT_OF(cases); index++)
        assert_obstacle(obstacle_to_right(&cases[index].permissions, cases[index].right),
                        cases[index].cause, cases[index].remedy);
    assert_null(obstacle_to_right(&(struct permissions){.paranoid = 4}, RIGHT_ALL_CPUS).cause);
}

TEST(frames_and_kernel_symbols) {
    assert_obstacle(obstacle_to_frames(&(struct permissions){0}), "CAP_SYS_ADMIN", "sudo");
    assert_obstacle(obstacle_to_frames(&(struct permissions){.is_root = true}), "CAP_SYS_ADMIN",
                    "container");
    assert_obstacle(obstacle_to_kernel_symbols(&(struct permissions){0}), "kallsyms",
                    "kptr_restrict");
}

// Returns the number of changes.
static int run_for(struct governor *governor, uint64_t *now, uint64_t length, uint64_t per_second) {
    int changes = 0;
    for (uint64_t end = *now + length; *now < end;)
        changes += governor_update(governor, *now += 10 * MILLISECOND, per_second / 100);
    return changes;
}

TEST(a_storm_begins_at_once_and_ends_without_flapping) {
    uint64_t now = 5 * SECOND;
    struct governor governor = governor_of(800, now);
    assert_int_equal(run_for(&governor, &now, 10 * SECOND, 700), 0);
    assert_int_equal(run_for(&governor, &now, 10 * MILLISECOND, 50000), 0); // one burst
    assert_int_equal(run_for(&governor, &now, 10 * MILLISECOND, 200000), 1);
    assert_int_equal(run_for(&governor, &now, 10 * SECOND, 700), 0);
    assert_true(governor.in_storm);
    assert_int_equal(run_for(&governor, &now, SECOND, 100), 1);
    assert_false(governor.in_storm);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_has_its_true_cause),
        cmocka_unit_test(frames_and_kernel_symbols),
        cmocka_unit_test(a_storm_begins_at_once_and_ends_without_flapping),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
