#include "measure/trials/trial.h"

#include "collect/agent_link/library.h"
#include "collect/launch.h"

#include <string.h>
#include <unistd.h>

void trial_deinit(struct trial *trial) {
    if (trial->log)
        unlink(trial->log);
    free(trial->log);
    free(trial->name);
    string_list_deinit(&trial->environment);
    text_deinit(&trial->effect);
}

void trial_preload(struct trial *trial, const char *library) {
    const char *others = getenv("LD_PRELOAD") ?: "";
    ARRAY_PUSH(&trial->environment,
               format_string("LD_PRELOAD=%s%s%s", library, *others ? ":" : "", others));
}

struct error *trial_preload_own(struct trial *trial, const char *name) {
    struct account caller = account_behind_sudo();
    AUTO_FREE char *agent = NULL;
    TRY(find_agent_library(caller.differs ? caller.user : geteuid(), &agent));
    int folder = (int)(file_name_of(agent) - agent);
    AUTO_FREE char *file = format_string("libmobj-%s.so", name);
    AUTO_FREE char *path = format_string("%.*s%s", folder, agent, file);
    if (access(path, R_OK) != 0)
        return error_errno("build or install all of mobj: cannot read %s", path);
    if (!strchr(path, ' ')) {
        trial_preload(trial, path);
        return NULL;
    }
    // A space ends a path in LD_PRELOAD, but not in the search path.
    const char *searched = getenv("LD_LIBRARY_PATH") ?: "";
    ARRAY_PUSH(&trial->environment, format_string("LD_LIBRARY_PATH=%s%s%.*s", searched,
                                                  *searched ? ":" : "", folder, agent));
    trial_preload(trial, file);
    return NULL;
}

char **trial_environment(const struct trial *trial, char *extra) {
    char **entries = allocate(trial->environment.count + 2, sizeof *entries);
    for (size_t i = 0; i < trial->environment.count; i++)
        entries[i] = trial->environment.items[i];
    entries[trial->environment.count] = extra;
    return entries;
}
