#include "agent/trials/protocol.h"
#include "collect/launch.h"
#include "measure/trials/site_ways.h"
#include "measure/trials/trial.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    LONGEST_LISTING = 256 << 20
};

static struct error *prepare(struct trial *trial) {
    const char *folder = getenv("TMPDIR");
    AUTO_FREE char *log =
        format_string("%s/mobj-pad-XXXXXX", folder && *folder == '/' ? folder : "/tmp");
    AUTO_CLOSE int file = mkstemp(log);
    if (file < 0)
        return error_errno("cannot make a temporary file; set TMPDIR");
    trial->log = TAKE(log);
    struct account caller = account_behind_sudo();
    if (caller.differs && fchown(file, caller.user, caller.group) != 0)
        return error_errno("cannot give %s to the user who called sudo", trial->log);
    if (!trial->argument)
        ARRAY_PUSH(&trial->environment, copy_string(PAD_VARIABLE "=all"));
    return trial_preload_own(trial, "pad-heap");
}

static struct error *find_site(struct trial *trial, struct runner *runner) {
    AUTO_FREE char *log = format_string(TRIAL_LOG_VARIABLE "=%s", trial->log);
    AUTO_FREE char **environment = trial_environment(trial, log);
    TRY(runner_run(runner, &(struct run_request){"to find the site", .environment = environment},
                   &(struct timing){0}));
    AUTO_TEXT struct text listing = {0}, ways = {0};
    TRY(text_read_file(&listing, trial->log, LONGEST_LISTING));
    TRY(find_site_ways(listing.bytes, trial->argument, &ways));
    ARRAY_PUSH(&trial->environment, format_string(PAD_VARIABLE "=%s", text_string(&ways)));
    trial->gauges[WITHOUT_TRIAL] = listing.length;
    return NULL;
}

// The log grows past the listing when a block is padded.
static bool took_effect(struct trial *trial) {
    struct stat log;
    bool has_padded =
        stat(trial->log, &log) == 0 && (uint64_t)log.st_size > trial->gauges[WITHOUT_TRIAL];
    if (has_padded)
        text_format(&trial->effect, "Blocks from %s got cache lines of their own.",
                    trial->argument ?: "malloc, calloc, realloc and new");
    else
        text_add(&trial->effect, "No block was padded, as none came from malloc. " NOT_LOADED);
    return has_padded;
}

const struct trial_kind pad_heap_trial = {
    .name = "pad-heap",
    .argument = "SITE",
    .prepare = prepare,
    .explore = find_site,
    .took_effect = took_effect,
};
