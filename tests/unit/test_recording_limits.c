// Why the kernel refuses, on machines other than this one.
#include "support/unit.h"

#include "collect/host/permissions.h"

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

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_refusal_has_its_true_cause),
        cmocka_unit_test(frames_and_kernel_symbols),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
