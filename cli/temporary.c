#include "temporary.h"

#include "base/memory.h"

#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

struct doomed {
    char *path;
    struct doomed *earlier;
};

// Newest first, so that a folder's files go before it.
static struct doomed *_Atomic doomed;

static void remove_all(void) {
    for (const struct doomed *entry = doomed; entry; entry = entry->earlier)
        if (unlink(entry->path))
            rmdir(entry->path);
}

static void remove_all_and_die(int number) {
    remove_all();
    signal(number, SIG_DFL);
    raise(number);
}

void remove_at_exit(const char *path) {
    static const int fatal[] = {SIGINT, SIGTERM, SIGHUP, SIGPIPE, SIGXFSZ};
    if (!doomed) {
        atexit(remove_all);
        for (size_t i = 0; i < COUNT_OF(fatal); i++)
            if (signal(fatal[i], remove_all_and_die) == SIG_IGN)
                signal(fatal[i], SIG_IGN);
    }
    struct doomed *entry = NEW(struct doomed);
    *entry = (struct doomed){copy_string(path), doomed};
    doomed = entry;
}

const char *temporary_path(const char *name) {
    const char *parent = getenv("TMPDIR");
    AUTO_FREE char *folder = format_string("%s/mobj-XXXXXX", parent && *parent ? parent : "/tmp");
    if (!mkdtemp(folder))
        return NULL;
    remove_at_exit(folder);
    AUTO_FREE char *path = format_string("%s/%s", folder, name);
    remove_at_exit(path);
    return doomed->path;
}
