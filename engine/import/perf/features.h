// The "features" of a perf.data: its machine, command, event names and build ids.
#pragma once

#include "import/perf/events.h"
#include "program/program.h"

#include <sched.h>

enum {
    PERF_FEATURE_COUNT = 256
};

struct perf_features { // set the first four, and zero the rest
    struct catalog *catalog;
    struct program *program;
    struct perf_events *events;
    uint64_t file_date; // 0 for a pipe
    struct cpu_place {
        uint32_t core, socket, node; // each plus one, so that 0 is unknown
    } cpus[CPU_SETSIZE];
    uint32_t cpu_count, cache_levels_seen;
    struct processor processor;
    bool has_other_files;       // with the records: see folder.h
    uint64_t first_sample_time; // 0 when it is not told
};

bool perf_feature_is_used(uint64_t feature);
// `offset` is for messages. A feature that is not used is skipped.
MUST_CHECK struct error *perf_features_read(struct perf_features *features, uint64_t feature,
                                            struct cursor bytes, uint64_t offset);
// Reads one record of a build id, from its header on.
void perf_features_read_build_id(struct perf_features *features, struct cursor *bytes);
// Adds the CPUs, which several features describe, to the catalog.
void perf_features_finish(const struct perf_features *features);
