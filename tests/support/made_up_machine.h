// A machine with a PMU, made up: a sysfs tree, and a kernel that refuses what a real one would.
#pragma once

#include "collect/hardware/planner.h"
#include "collect/hardware/pmu_access.h"

enum {
    MADE_UP_ATOM_TYPE = 10,
    MADE_UP_IBS_TYPE = 11,
    MADE_UP_SPE_TYPE = 12,
};

struct made_up_machine {
    struct hardware_host host;
    // What its kernel refuses. A zero refuses nothing.
    uint64_t unknown_fields;
    bool is_unprivileged, has_no_pmu, needs_auxiliary_leader, lacks_per_process_ibs;
    bool gives_wrong_addresses, hands_precise_events_to_ibs;
    const char *processor;      // as perf writes its id
    unsigned missing_precision; // levels below 3
    size_t counter_limit;
};

// Gives it a new, empty sysfs tree.
void made_up_machine_init(struct made_up_machine *machine);
// Writes a file of a PMU, such as "cpu/events/mem-loads".
void made_up_file(struct made_up_machine *machine, const char *path, const char *text);
// Either event may be NULL.
void made_up_intel_pmu(struct made_up_machine *machine, const char *name, const char *type,
                       const char *loads, const char *stores);
void made_up_ibs_pmu(struct made_up_machine *machine);
void made_up_spe_pmu(struct made_up_machine *machine);
