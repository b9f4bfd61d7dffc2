#include "measure/cpus.h"
#include "measure/trials/trial.h"
#include "program/live_process.h"

#include <inttypes.h>

static struct error *prepare(struct trial *trial) {
    return trial_preload_own(trial, "pin");
}

static uint64_t pinned_threads(const struct trial *trial, uint32_t pid) {
    (void)trial;
    AUTO_ARRAY number_list tids = {0};
    procfs_list_threads(pid, &tids);
    uint64_t pinned = 0;
    cpu_set_t cpus;
    ARRAY_EACH(tid, &tids)
        pinned += sched_getaffinity((pid_t)*tid, sizeof cpus, &cpus) == 0 && CPU_COUNT(&cpus) == 1;
    return pinned;
}

static bool took_effect(struct trial *trial) {
    uint64_t before = trial->gauges[WITHOUT_TRIAL], after = trial->gauges[WITH_TRIAL];
    if (after > before)
        text_format(&trial->effect,
                    "Threads held to one CPU: %" PRIu64 ", against %" PRIu64 " without the trial.",
                    after, before);
    else if (usable_cpu_count() == 1)
        text_add(&trial->effect, "There is only one CPU to use.");
    else if (before)
        text_add(&trial->effect, "The program pins its threads itself.");
    else
        text_add(&trial->effect, "No thread was seen started by pthread_create. " NOT_LOADED);
    return after > before;
}

const struct trial_kind pin_trial = {
    .name = "pin",
    .prepare = prepare,
    .gauge = pinned_threads,
    .took_effect = took_effect,
};
