#include "query/groups/free_memory.h"

#include "base/array.h"
#include "base/text.h"

#include <ctype.h>
#include <string.h>
#include <sys/resource.h>

#define UNLIMITED UINT64_MAX

struct cgroup_files {
    const char *controller; // as /proc/self/cgroup has it between colons
    const char *mount, *limit, *usage, *reclaimable[2];
};

static const struct cgroup_files cgroup_versions[] = {
    {"::", "/sys/fs/cgroup", "memory.max", "memory.current", {"inactive_file ", "active_file "}},
    {":memory:",
     "/sys/fs/cgroup/memory",
     "memory.limit_in_bytes",
     "memory.usage_in_bytes",
     {"total_inactive_file ", "total_active_file "}},
};

// The number after `label` on the first line that starts with it.
static uint64_t read_number(const char *folder, const char *name, const char *label,
                            uint64_t fallback) {
    AUTO_FREE char *path = format_string("%s/%s", folder, name);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    char line[256];
    while (file && fgets(line, sizeof line, file)) {
        if (!starts_with(line, label))
            continue;
        const char *digits = line + strlen(label);
        digits += strspn(digits, " \t");
        return isdigit((unsigned char)*digits) ? strtoull(digits, NULL, 10) : fallback;
    }
    return fallback;
}

static uint64_t left_of(uint64_t limit, uint64_t used) {
    return limit - min_u64(limit, used);
}

static uint64_t left_by_folder(const char *folder, const struct cgroup_files *files) {
    uint64_t limit = read_number(folder, files->limit, "", UNLIMITED);
    if (limit == UNLIMITED)
        return UNLIMITED;
    uint64_t used = read_number(folder, files->usage, "", 0);
    for (size_t i = 0; i < COUNT_OF(files->reclaimable); i++)
        used = left_of(used, read_number(folder, "memory.stat", files->reclaimable[i], 0));
    return left_of(limit, used);
}

// A limit on any ancestor binds too.
static uint64_t left_by_ancestry(const char *root, const struct cgroup_files *files, char *group) {
    uint64_t least = UNLIMITED;
    for (char *end = group + strcspn(group, "\n"); end; end = strrchr(group, '/')) {
        *end = 0;
        AUTO_FREE char *folder = format_string("%s%s%s", root, files->mount, group);
        least = min_u64(least, left_by_folder(folder, files));
    }
    return least;
}

static uint64_t left_by_cgroup(const char *root) {
    AUTO_FREE char *path = format_string("%s/proc/self/cgroup", root);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    uint64_t least = UNLIMITED;
    char line[4096];
    while (file && fgets(line, sizeof line, file)) {
        char *rest = line + strspn(line, "0123456789");
        for (size_t i = 0; i < COUNT_OF(cgroup_versions); i++) {
            const struct cgroup_files *files = &cgroup_versions[i];
            if (starts_with(rest, files->controller))
                least =
                    min_u64(least, left_by_ancestry(root, files, rest + strlen(files->controller)));
        }
    }
    return least;
}

static uint64_t left_by_limit(const char *root, int resource, const char *usage) {
    struct rlimit limit;
    if (getrlimit(resource, &limit) || limit.rlim_cur == RLIM_INFINITY)
        return UNLIMITED;
    return left_of(limit.rlim_cur, read_number(root, "proc/self/status", usage, 0) * 1024);
}

uint64_t free_memory(const char *root) {
    uint64_t least = read_number(root, "proc/meminfo", "MemAvailable:", UNLIMITED / 1024) * 1024;
    least = min_u64(least, left_by_cgroup(root));
    least = min_u64(least, left_by_limit(root, RLIMIT_AS, "VmSize:"));
    return min_u64(least, left_by_limit(root, RLIMIT_DATA, "VmData:"));
}
