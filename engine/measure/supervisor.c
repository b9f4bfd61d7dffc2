#include "measure/supervisor.h"

#include "base/clock.h"
#include "base/text.h"
#include "collect/host/permissions.h"
#include "collect/launch.h"
#include "collect/recording.h"
#include "measure/cpus.h"

#include <pthread.h>
#include <stdlib.h>

#define SAMPLES_A_SECOND 1000

static cpu_set_t commands_cpus;

static void confine_child(void) {
    confine_to(&commands_cpus);
}

static struct error *run_plainly(const struct supervised *job, struct ending *ending) {
    sigset_t signals; // they are sent to the whole group, and are meant for the command
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    struct inheritance inheritance;
    inheritance_save(&inheritance, &signals);
    struct launch launch;
    TRY(launch_hold(&launch, &(struct launch_options){.command = job->command,
                                                      .account = account_behind_sudo(),
                                                      .inheritance = &inheritance}));
    uint64_t start = monotonic_now();
    TRY(launch_release(&launch));
    launch_reap(&launch, true);
    ending->wall = monotonic_now() - start;
    ending->status = launch.status;
    ending->fatal_signal = launch.fatal_signal;
    return NULL;
}

// What matters of it is in the experiment's notes too.
static void stay_silent(const char *line) {
    (void)line;
}

static struct error *run_recorded(const struct supervised *job, struct ending *ending) {
    struct text pattern = {0};
    for (const char *at = job->experiment; *at; at++)
        text_append(&pattern, *at == '%' ? "%%" : at, *at == '%' ? 2 : 1);
    AUTO_FREE char *output = text_take(&pattern);
    // Only the clock says how much time each instruction's data takes.
    struct permissions permissions = permissions_probe();
    bool has_clock = permissions_allow(&permissions, RIGHT_USER_MODE);
    struct recording_options options = {.command = job->command,
                                        .source = has_clock ? SOURCE_CLOCK : SOURCE_SIGNAL,
                                        .output = output,
                                        .rate = SAMPLES_A_SECOND,
                                        .heap = job->heap,
                                        .yields = true,
                                        .overhead = DEFAULT_OVERHEAD_PERCENT / 100.0,
                                        .tell = stay_silent};
    CLEANUP(recording_cleanup) struct recording *recording = NULL;
    TRY(recording_start(&options, &recording));
    struct recording_summary summary;
    struct error *error = recording_run(recording, &summary);
    ending->status = recording_wait(recording);
    ending->wall = summary.duration;
    ending->fatal_signal = summary.fatal_signal;
    return error;
}

static uint64_t nanoseconds_in(struct timeval time) {
    return (uint64_t)time.tv_sec * SECOND + (uint64_t)time.tv_usec * MICROSECOND;
}

struct ending supervise(const struct supervised *job) {
    for (char *const *entry = job->environment; entry && *entry; entry++)
        putenv(*entry);
    if (job->cpus && job->cpus < usable_cpu_count()) { // the recorder itself keeps them all
        commands_cpus = choose_cpus(job->cpus);
        pthread_atfork(NULL, NULL, confine_child);
    }
    struct ending ending = {0};
    CLEANUP(error_cleanup)
    struct error *error = (job->experiment ? run_recorded : run_plainly)(job, &ending);
    snprintf(ending.failure, sizeof ending.failure, "%s", error ? error->message : "");
    struct rusage usage;
    getrusage(RUSAGE_CHILDREN, &usage);
    ending.kernel = nanoseconds_in(usage.ru_stime);
    ending.cpu = nanoseconds_in(usage.ru_utime) + ending.kernel;
    return ending;
}
