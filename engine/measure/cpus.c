#include "measure/cpus.h"

#include "base/small_files.h"
#include "perf/cpu_list.h"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#ifdef __x86_64__
#define OWN_ARCHITECTURE AUDIT_ARCH_X86_64
#else
#define OWN_ARCHITECTURE AUDIT_ARCH_AARCH64
#endif

static cpu_set_t usable_cpus(void) {
    cpu_set_t cpus;
    CPU_ZERO(&cpus);
    sched_getaffinity(0, sizeof cpus, &cpus);
    return cpus;
}

size_t usable_cpu_count(void) {
    cpu_set_t cpus = usable_cpus();
    return (size_t)CPU_COUNT(&cpus) ?: 1;
}

// How many of `cpus` share a core with `cpu`.
static int neighbours_among(const cpu_set_t *cpus, int cpu) {
    char list[1024];
    cpu_set_t neighbours;
    procfs_read(list, sizeof list, "/sys/devices/system/cpu/cpu%d/topology/thread_siblings_list",
                cpu);
    list[strcspn(list, "\n")] = '\0';
    if (!cpu_list_parse(list, &neighbours))
        return 0;
    CPU_AND(&neighbours, &neighbours, cpus);
    return CPU_COUNT(&neighbours);
}

cpu_set_t choose_cpus(size_t count) {
    cpu_set_t usable = usable_cpus(), chosen;
    CPU_ZERO(&chosen);
    count = min_u64(count, (size_t)CPU_COUNT(&usable));
    for (int crowd = 0; (size_t)CPU_COUNT(&chosen) < count; crowd++)
        for (int cpu = 0; cpu < CPU_SETSIZE && (size_t)CPU_COUNT(&chosen) < count; cpu++)
            if (CPU_ISSET(cpu, &usable) && neighbours_among(&chosen, cpu) <= crowd)
                CPU_SET(cpu, &chosen);
    return chosen;
}

// A mask is only a default, which a program that pins its threads would leave. Where the filter is
// refused, the samples' CPUs tell whether it did.
void confine_to(const cpu_set_t *cpus) {
    struct sock_filter code[] = {
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, arch)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, OWN_ARCHITECTURE, 0, 3),
        BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
        BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_sched_setaffinity, 0, 1),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | 0),
        BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
    };
    struct sock_fprog filter = {COUNT_OF(code), code};
    sched_setaffinity(0, sizeof *cpus, cpus);
    if (geteuid() != 0)
        prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0);
    // Without the flag, kernels before 5.16 slow a filtered program's stores.
    syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_SPEC_ALLOW, &filter);
}
