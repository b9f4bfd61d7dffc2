#include "collect/checkup.h"

#include "base/small_files.h"
#include "base/text.h"
#include "collect/agent_link/link.h"
#include "collect/hardware/planner.h"
#include "collect/host/machine.h"
#include "collect/host/permissions.h"
#include "collect/launch.h"
#include "collect/sources/rings.h"
#include "isa/isa.h"
#include "perf/tracepoint.h"

#include <errno.h>
#include <linux/hw_breakpoint.h>
#include <unistd.h>

enum {
    EVENTS_PER_THREAD_AND_CPU = 3,
    SPARE_DESCRIPTORS = 128,
    THREADS_TO_ATTACH_TO = 100,
};

struct examination {
    struct checkup checkup;
    struct permissions permissions;
};

static struct check *add(struct examination *examination, const char *name, const char *title,
                         const char *gives, struct obstacle obstacle) {
    ARRAY_PUSH(&examination->checkup.checks,
               (struct check){.name = name,
                              .title = title,
                              .works = !obstacle.cause,
                              .detail = copy_string(obstacle.cause ? obstacle.cause : gives),
                              .remedy = obstacle.remedy ? copy_string(obstacle.remedy) : NULL});
    return &examination->checkup.checks.items[examination->checkup.checks.count - 1];
}

// Returns whether it works.
static bool for_source(struct check *check, enum sample_source source) {
    check->source = source;
    return check->works;
}

static struct obstacle obstacle_to_events(const struct examination *examination) {
    return obstacle_to_right(&examination->permissions, RIGHT_USER_MODE);
}

static bool check_rings(struct examination *examination) {
    struct obstacle obstacle = obstacle_to_events(examination);
    CLEANUP(rings_deinit) struct rings rings = {0};
    CLEANUP(error_cleanup)
    struct error *error = obstacle.cause ? NULL : rings_init(&rings, 0, false);
    AUTO_FREE char *gives = NULL;
    if (error && error->system_code == EMFILE)
        obstacle = (struct obstacle){"too few file descriptors", DESCRIPTOR_REMEDY};
    else if (error)
        obstacle = (struct obstacle){"too little memory may be locked", LOCKED_MEMORY_REMEDY};
    if (!obstacle.cause) {
        gives =
            format_string("rings of %s a CPU, and %s of stack a sample",
                          show_bytes(rings_size(&rings)).text, show_bytes(rings.stack_bytes).text);
        obstacle.remedy = rings_are_cramped(&rings) ? LOCKED_MEMORY_REMEDY : NULL;
    }
    return for_source(add(examination, "clock", "Clock source", gives, obstacle), SOURCE_CLOCK);
}

static bool check_hardware(struct examination *examination) {
    AUTO_FREE char *line = NULL;
    struct obstacle obstacle = {0};
    if (!hardware_describe(NULL, &line))
        obstacle = (struct obstacle){line, "use a machine with PEBS or IBS for latency and data "
                                           "source; the other sources give addresses without them"};
    bool has_pmu = access("/sys/bus/event_source/devices/cpu", F_OK) == 0 ||
                   access("/sys/bus/event_source/devices/cpu_core", F_OK) == 0;
    if (obstacle.cause && has_pmu && obstacle_to_events(examination).cause)
        obstacle = obstacle_to_events(examination);
    return for_source(add(examination, "hardware", "Hardware source", line, obstacle),
                      SOURCE_HARDWARE);
}

static bool check_agent(struct examination *examination) {
    struct account caller = account_behind_sudo();
    struct agent_options options = {.user = caller.differs ? caller.user : geteuid()};
    CLEANUP(agent_link_cleanup) struct agent_link *link = NULL;
    CLEANUP(error_cleanup) struct error *error = agent_link_create(&options, &link);
    struct obstacle obstacle = {0};
    if (error)
        obstacle = (struct obstacle){error->message, "install mobj where every user can read it"};
    return for_source(add(examination, "agent", "Signal source, --sync, --heap",
                          "for dynamically linked programs that mobj starts", obstacle),
                      SOURCE_SIGNAL);
}

static int try_event(struct perf_event_attr attr) {
    attr.disabled = attr.exclude_kernel = attr.exclude_hv = 1;
    AUTO_CLOSE int event = perf_event_open(&attr, 0, -1, -1);
    return event < 0 ? errno : 0;
}

static void check_counters(struct examination *examination) {
    struct obstacle obstacle = obstacle_to_events(examination);
    if (!obstacle.cause && try_event((struct perf_event_attr){.type = PERF_TYPE_HARDWARE}))
        obstacle = (struct obstacle){"the kernel sees no PMU",
                                     "use bare metal or a virtual machine with a virtual PMU; "
                                     "software counters such as page-faults work here"};
    add(examination, "counters", "Hardware counters", "--counters cycles,instructions", obstacle);
}

static void check_addresses(struct examination *examination) {
    struct obstacle obstacle = {0};
    if (!isa_host())
        obstacle = (struct obstacle){"mobj decodes only x86-64 and AArch64",
                                     "record with perf mem, and import that"};
    add(examination, "virtual-addresses", "Virtual addresses", "derived from registers", obstacle);

    obstacle = obstacle_to_events(examination);
    if (!obstacle.cause && try_event((struct perf_event_attr){.type = PERF_TYPE_BREAKPOINT,
                                                              .bp_type = HW_BREAKPOINT_X,
                                                              .bp_addr = (uintptr_t)checkup_run,
                                                              .bp_len = sizeof(long)}))
        obstacle = (struct obstacle){"the kernel offers no free hardware breakpoint",
                                     "detach any debugger, or use a machine with debug registers"};
    add(examination, "breakpoints", "Resampling by breakpoint",
        "for loads that overwrite their address register", obstacle);
    add(examination, "physical-addresses", "Physical addresses",
        machine_is_virtual() ? "guest-physical, as this is a virtual machine" : "from pagemap",
        obstacle_to_frames(&examination->permissions));
}

static void check_wakers(struct examination *examination) {
    struct obstacle obstacle = obstacle_to_right(&examination->permissions, RIGHT_ALL_CPUS);
    if (!obstacle.cause)
        obstacle = obstacle_to_kernel_symbols(&examination->permissions);
    struct tracepoint waking;
    CLEANUP(error_cleanup)
    struct error *error =
        obstacle.cause
            ? NULL
            : tracepoint_find("sched/sched_waking", (const char *const[]){"pid", NULL}, &waking);
    if (error)
        obstacle = (struct obstacle){error->message, "--sync gives them for the pthread calls"};
    add(examination, "wakers", "Holders and wakers of all waits", "from the scheduler's tracepoint",
        obstacle);
}

static void check_states(struct examination *examination) {
    add(examination, "kernel", "Kernel samples and stacks", "named from /proc/kallsyms",
        obstacle_to_kernel_symbols(&examination->permissions));
    add(examination, "thread-states", "Exact thread states", "from switch records",
        obstacle_to_events(examination));
    add(examination, "wait-stacks", "Stacks and locks of short waits", "from switch samples",
        obstacle_to_kernel_symbols(&examination->permissions));

    int64_t scope = procfs_number("/proc/sys/kernel/yama/ptrace_scope", 0);
    struct obstacle obstacle = {0};
    if (scope >= 3)
        obstacle = (struct obstacle){"kernel.yama.ptrace_scope is 3", "boot with a lower scope"};
    else if (scope == 2 && !examination->permissions.is_root)
        obstacle =
            (struct obstacle){"kernel.yama.ptrace_scope is 2",
                              "run mobj under sudo, or `sudo sysctl kernel.yama.ptrace_scope=1`"};
    else if (access("/proc/self/syscall", F_OK) != 0)
        obstacle = (struct obstacle){"this kernel or sandbox has no /proc/PID/syscall",
                                     "use --sync for lock waits"};
    bool own_only = scope == 1 && !examination->permissions.is_root;
    add(examination, "wait-polling", "Stacks and locks of long waits",
        own_only ? "from /proc, for commands that mobj starts" : "from /proc", obstacle);
}

static void check_targets(struct examination *examination) {
    struct rlimit limit;
    getrlimit(RLIMIT_NOFILE, &limit);
    uint64_t threads = (limit.rlim_max - min_u64(limit.rlim_max, SPARE_DESCRIPTORS)) /
                       (EVENTS_PER_THREAD_AND_CPU * (uint64_t)sysconf(_SC_NPROCESSORS_ONLN));
    AUTO_FREE char *gives =
        format_string("the limit on open files allows about %s threads", show_count(threads).text);
    struct obstacle obstacle = obstacle_to_events(examination);
    if (!obstacle.cause && !threads)
        obstacle.cause = "the limit on open files is too low";
    if (!obstacle.remedy && threads < THREADS_TO_ATTACH_TO)
        obstacle.remedy = DESCRIPTOR_REMEDY;
    add(examination, "pid", "--pid", gives, obstacle);
    add(examination, "all", "--all", "every process",
        obstacle_to_right(&examination->permissions, RIGHT_ALL_CPUS));
}

struct checkup checkup_run(void) {
    struct inheritance saved; // the recorder's own limit is the one that counts
    sigset_t none;
    sigemptyset(&none);
    inheritance_save(&saved, &none);
    struct examination examination = {.permissions = permissions_probe()};
    bool hardware = check_hardware(&examination), clock = check_rings(&examination);
    bool agent = check_agent(&examination);
    examination.checkup.source = hardware && clock ? "hardware"
                                 : clock           ? "clock"
                                 : agent           ? "signal"
                                                   : NULL;
    check_addresses(&examination);
    check_states(&examination);
    check_wakers(&examination);
    check_counters(&examination);
    check_targets(&examination);
    inheritance_restore(&saved);
    return examination.checkup;
}

void checkup_deinit(struct checkup *checkup) {
    ARRAY_EACH(check, &checkup->checks) {
        free(check->detail);
        free(check->remedy);
    }
    ARRAY_FREE(&checkup->checks);
}
