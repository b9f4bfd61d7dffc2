// A performance monitoring unit as sysfs describes it: its type, CPUs, events and bit fields.
#pragma once

#include "base/error.h"

#include <limits.h>
#include <linux/perf_event.h>
#include <sched.h>
#include <stdbool.h>
#include <stdint.h>

enum {
    CORE_PMU_LIMIT = 3
};

struct pmu {
    char name[NAME_MAX + 1];
    const char *sysfs; // borrowed
    uint32_t type;
    cpu_set_t cpus; // all, unless it serves only one kind of core
};

bool pmu_find(const char *sysfs, const char *name, struct pmu *pmu);
// The x86 PMUs that count inside cores: `cpu`, or one for each kind of core. Returns how many.
size_t pmu_find_cores(const char *sysfs, struct pmu pmus[CORE_PMU_LIMIT]);
// Arm's SPE, which has one for each kind of core.
size_t pmu_find_spe(const char *sysfs, struct pmu pmus[CORE_PMU_LIMIT]);

// `file` is such as "events/mem-loads" or "format/ldlat".
bool pmu_has(const struct pmu *pmu, const char *file);
uint64_t pmu_number(const struct pmu *pmu, const char *file, uint64_t fallback);

// Sets the type and applies terms such as "mem-loads,ldlat=30" or "event=0x3c,edge".
MUST_CHECK struct error *pmu_encode(const struct pmu *pmu, const char *terms,
                                    struct perf_event_attr *attr);
// Whether the attr is the PMU's event of that name, whatever its threshold.
bool pmu_is_event(const struct pmu *pmu, const char *name, const struct perf_event_attr *attr);

cpu_set_t all_cpus(void);
