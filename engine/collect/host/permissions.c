#include "collect/host/permissions.h"

#include "base/small_files.h"
#include "collect/host/pages.h"

#include <errno.h>
#include <linux/capability.h>
#include <sched.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

int perf_event_open(const struct perf_event_attr *attr, int tid, int cpu, int group) {
    struct perf_event_attr copy = *attr; // the kernel may write to it
    copy.size = sizeof copy;
    return (int)syscall(SYS_perf_event_open, &copy, tid, cpu, group, PERF_FLAG_FD_CLOEXEC);
}

static int try_right(enum perf_right right) {
    struct perf_event_attr attr = {.type = PERF_TYPE_SOFTWARE,
                                   .config = PERF_COUNT_SW_CPU_CLOCK,
                                   .disabled = 1,
                                   .exclude_hv = 1,
                                   .exclude_kernel = right == RIGHT_USER_MODE};
    AUTO_CLOSE int event = right == RIGHT_ALL_CPUS ? perf_event_open(&attr, -1, sched_getcpu(), -1)
                                                   : perf_event_open(&attr, 0, -1, -1);
    return event < 0 ? errno : 0;
}

// The kernel rejects unknown flags before it checks any permission, so another answer is a
// filter's. A child asks, because a filter may kill the caller.
static bool is_filtered(void) {
    AUTO_FREE char *mode = procfs_field("/proc/self/status", "Seccomp");
    if (!mode || strcmp(mode, "0") == 0)
        return false;
    pid_t child = fork();
    if (child == 0) {
        prctl(PR_SET_DUMPABLE, 0);
        _exit(syscall(SYS_perf_event_open, NULL, 0, -1, -1, ~0UL) < 0 && errno == EINVAL ? 0 : 1);
    }
    int status = 0;
    return child > 0 && waitpid(child, &status, 0) == child && status != 0;
}

static bool in_user_namespace(void) {
    char map[128];
    return procfs_read(map, sizeof map, "/proc/self/uid_map") && !strstr(map, " 4294967295");
}

// Hidden addresses read as zeros, but so do the per-CPU symbols that some kernels list first.
static bool sees_kernel_symbols(void) {
    AUTO_FCLOSE FILE *file = fopen("/proc/kallsyms", "re");
    char line[512];
    while (file && fgets(line, sizeof line, file)) {
        char *rest;
        bool has_address = strtoull(line, &rest, 16) != 0;
        if (has_address || strncmp(rest, " T ", 3) == 0)
            return has_address;
    }
    return false;
}

struct permissions permissions_probe(void) {
    AUTO_FREE char *effective = procfs_field("/proc/self/status", "CapEff");
    uint64_t capabilities = effective ? strtoull(effective, NULL, 16) : 0;
    struct permissions permissions = {
        .paranoid = (int)procfs_number("/proc/sys/kernel/perf_event_paranoid", NO_PARANOID_LEVEL),
        .is_filtered = is_filtered(),
        .is_root = geteuid() == 0,
        .has_perfmon = capabilities >> CAP_PERFMON & 1,
        .has_sys_admin = capabilities >> CAP_SYS_ADMIN & 1,
        .in_user_namespace = in_user_namespace(),
        .sees_frames = pages_frames_are_visible(),
        .sees_kernel_symbols = sees_kernel_symbols(),
    };
    for (int right = 0; right < RIGHT_COUNT; right++)
        permissions.refusals[right] = permissions.is_filtered ? EPERM : try_right(right);
    return permissions;
}

// Levels above 2 are Debian's and Ubuntu's, where CAP_PERFMON does not help.
static bool level_forbids(const struct permissions *permissions, int highest_level) {
    bool is_exempt =
        permissions->has_sys_admin || (permissions->has_perfmon && permissions->paranoid <= 2);
    return permissions->paranoid > highest_level && (!is_exempt || permissions->in_user_namespace);
}

static const char *way_to_privilege(const struct permissions *permissions) {
    if (permissions->in_user_namespace)
        return "run mobj as root outside this user namespace";
    if (!permissions->is_root)
        return "run mobj under sudo";
    return permissions->paranoid > 2 ? "start the container with --cap-add SYS_ADMIN"
                                     : "start the container with --cap-add PERFMON";
}

struct obstacle obstacle_to_right(const struct permissions *permissions, enum perf_right right) {
    static char cause[128], remedy[160];
    int refusal = permissions->refusals[right], highest_level = 2 - (int)right;
    if (!refusal)
        return (struct obstacle){0};
    if (permissions->is_filtered)
        return (struct obstacle){
            "a seccomp filter denies perf_event_open",
            "allow that call in the filter; for Docker, add --cap-add PERFMON"};
    if (refusal == ENOSYS || refusal == ENODEV || permissions->paranoid == NO_PARANOID_LEVEL)
        return (struct obstacle){"this kernel, sandbox or emulator has no perf events",
                                 "use a kernel built with CONFIG_PERF_EVENTS"};
    if (refusal == EMFILE || refusal == ENFILE)
        return (struct obstacle){"the limit on open files is reached", "raise it with `ulimit -n`"};
    if ((refusal == EACCES || refusal == EPERM) && level_forbids(permissions, highest_level)) {
        snprintf(cause, sizeof cause, "kernel.perf_event_paranoid is %d", permissions->paranoid);
        snprintf(remedy, sizeof remedy, "%s, or `sudo sysctl kernel.perf_event_paranoid=%d`",
                 way_to_privilege(permissions), highest_level);
        return (struct obstacle){cause, remedy};
    }
    if (refusal == EACCES || refusal == EPERM)
        return (struct obstacle){"a security module, such as SELinux, denies perf_event_open",
                                 "find the denial in the audit log, and allow it in the policy"};
    snprintf(cause, sizeof cause, "perf_event_open fails with \"%s\"", strerror(refusal));
    return (struct obstacle){cause, "look for the kernel's reason in dmesg"};
}

struct obstacle obstacle_to_frames(const struct permissions *permissions) {
    if (permissions->sees_frames)
        return (struct obstacle){0};
    if (permissions->has_sys_admin && !permissions->in_user_namespace)
        return (struct obstacle){"this kernel or sandbox has no /proc/PID/pagemap",
                                 "use a kernel built with CONFIG_PROC_PAGE_MONITOR"};
    bool lacks_only_capability = permissions->is_root && !permissions->in_user_namespace;
    return (struct obstacle){"the kernel shows physical addresses only to CAP_SYS_ADMIN",
                             lacks_only_capability ? "start the container with --cap-add SYS_ADMIN"
                                                   : way_to_privilege(permissions)};
}

struct obstacle obstacle_to_kernel_symbols(const struct permissions *permissions) {
    if (!permissions_allow(permissions, RIGHT_KERNEL_MODE) || permissions->sees_kernel_symbols)
        return obstacle_to_right(permissions, RIGHT_KERNEL_MODE);
    return (struct obstacle){
        "/proc/kallsyms hides the kernel's addresses",
        "`sudo sysctl kernel.kptr_restrict=0 kernel.perf_event_paranoid=1`, or CAP_SYSLOG"};
}

uint64_t highest_permitted_rate(void) {
    int64_t limit = procfs_number("/proc/sys/kernel/perf_event_max_sample_rate", INT32_MAX);
    return max_u64((uint64_t)limit * 3 / 4, 1);
}
