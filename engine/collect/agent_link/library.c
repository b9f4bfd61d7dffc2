#include "collect/agent_link/library.h"

#include "agent/protocol.h"
#include "base/text.h"

#include <grp.h>
#include <pwd.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

// The way from the installed binary's folder to the installed library.
static char *installed_relative_path(void) {
    const char *from = MOBJ_BINDIR "/", *to = MOBJ_AGENT_FOLDER "/";
    size_t shared = 0;
    for (size_t i = 0; from[i] && from[i] == to[i]; i++)
        if (from[i] == '/')
            shared = i + 1;
    struct text path = {0};
    for (const char *rest = from + shared; *rest; rest++)
        if (*rest == '/')
            text_add(&path, "../");
    text_format(&path, "%s" LIBRARY_NAME, to + shared);
    return text_take(&path);
}

static char *locate_library(void) {
    AUTO_FREE char *binary =
        realpath("/proc/self/exe", NULL) ?: realpath((const char *)getauxval(AT_EXECFN), NULL);
    AUTO_FREE char *installed = installed_relative_path();
    const char *places[] = {"engine/agent/" LIBRARY_NAME, installed,
                            "../engine/agent/" LIBRARY_NAME}; // from build/tests
    for (size_t i = 0; binary && i < COUNT_OF(places); i++) {
        AUTO_FREE char *path =
            format_string("%.*s%s", (int)(file_name_of(binary) - binary), binary, places[i]);
        char *real = realpath(path, NULL);
        if (real)
            return real;
    }
    return realpath(MOBJ_AGENT_FOLDER "/" LIBRARY_NAME, NULL);
}

// Only the kernel knows all the rules, so a child becomes the user and asks.
static bool can_read(uid_t user, const char *path) {
    if (user == geteuid())
        return access(path, R_OK) == 0;
    gid_t groups[256] = {user};
    int count = COUNT_OF(groups);
    const struct passwd *account = getpwuid(user);
    if (!account)
        count = 1;
    else if (getgrouplist(account->pw_name, account->pw_gid, groups, &count) < 0)
        count = COUNT_OF(groups);
    pid_t child = fork();
    if (child == 0) {
        bool became = syscall(SYS_setgroups, count, groups) == 0 &&
                      syscall(SYS_setgid, groups[0]) == 0 && syscall(SYS_setuid, user) == 0;
        _exit(became && access(path, R_OK));
    }
    int status;
    return child < 0 || waitpid(child, &status, 0) != child || status == 0;
}

struct error *find_agent_library(uid_t user, char **path) {
    AUTO_FREE char *found = locate_library();
    if (!found)
        return error_new("cannot find " LIBRARY_NAME " near mobj or in " MOBJ_AGENT_FOLDER
                         ": build or install all of mobj, not the binary alone");
    if (strpbrk(found, ":;$"))
        return error_new("the loader cannot preload %s, since its path holds ':', ';' or '$': "
                         "move mobj to a plainer path",
                         found);
    if (!can_read(user, found))
        return error_new("user %u, who will run the program, cannot read %s: install mobj where "
                         "everyone can read it, or pass --as-root",
                         user, found);
    *path = TAKE(found);
    return NULL;
}
