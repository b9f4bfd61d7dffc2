#include "agent/trials/protocol.h"
#include "measure/cpus.h"
#include "measure/trials/trial.h"
#include "program/live_process.h"

#include <inttypes.h>

enum {
    ARENAS_FOR_A_CPU = 32, // glibc's own limit is 8
    MOST_ARENAS = 65536,
    HEAP_SIZE = 64 << 20, // which each further arena reserves, aligned
};

static struct error *prepare(struct trial *trial) {
    uint64_t arenas = ARENAS_FOR_A_CPU * usable_cpu_count();
    if (trial->argument &&
        !(parse_number(trial->argument, &arenas) && arenas && arenas <= MOST_ARENAS))
        return error_usage("arenas= takes a whole number from 1 to %d, not '%s'", MOST_ARENAS,
                           trial->argument);
    ARRAY_PUSH(&trial->environment, format_string(ARENAS_VARIABLE "=%" PRIu64, arenas));
    return trial_preload_own(trial, "arenas");
}

// An arena that is in use shows as the used start of such a reservation, and its unused rest.
static uint64_t further_arenas(const struct trial *trial, uint32_t pid) {
    (void)trial;
    CLEANUP(maps_snapshot_deinit) struct maps_snapshot maps = {0};
    uint64_t arenas = 0;
    procfs_read_maps(pid, &maps);
    for (size_t i = 1; i < maps.mappings.count; i++) {
        const struct mapping_report *rest = &maps.mappings.items[i], *used = rest - 1;
        arenas += !used->inode && !rest->inode && used->start % HEAP_SIZE == 0 &&
                  used->end == rest->start && used->end % HEAP_SIZE &&
                  rest->end >= (used->end | (HEAP_SIZE - 1));
    }
    return arenas;
}

static bool took_effect(struct trial *trial) {
    uint64_t before = trial->gauges[WITHOUT_TRIAL] + 1, after = trial->gauges[WITH_TRIAL] + 1;
    text_format(&trial->effect, "malloc used %" PRIu64 " arena%s", after, after == 1 ? "" : "s");
    if (before != after)
        text_format(&trial->effect, ", against %" PRIu64 " without the trial.", before);
    else
        text_add(&trial->effect,
                 " without the trial too. Only glibc's malloc has them, and only one for each "
                 "thread that allocates.");
    return before != after;
}

const struct trial_kind arenas_trial = {
    .name = "arenas",
    .argument = "N",
    .prepare = prepare,
    .gauge = further_arenas,
    .took_effect = took_effect,
};
