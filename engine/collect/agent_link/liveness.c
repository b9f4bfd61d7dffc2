#include "collect/agent_link/liveness.h"

#include "base/text.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

bool process_is_gone(uint32_t pid) {
    return (pid_t)pid <= 0 || (kill((pid_t)pid, 0) && errno == ESRCH);
}

static bool is_zombie(uint32_t pid) {
    char path[32], line[128];
    snprintf(path, sizeof path, "/proc/%u/stat", pid);
    AUTO_FCLOSE FILE *file = fopen(path, "re");
    line[file ? fread(line, 1, sizeof line - 1, file) : 0] = '\0';
    const char *name_end = strrchr(line, ')');
    return name_end && strncmp(name_end, ") Z", 3) == 0;
}

bool owner_is_gone(uint64_t owner) {
    uint32_t pid = owner >> 32, tid = (uint32_t)owner;
    if (syscall(SYS_tgkill, pid, tid, 0) && errno != EPERM)
        return true;
    return pid == tid && is_zombie(pid);
}
