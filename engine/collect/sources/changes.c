// Records of threads that start and end, of execs and names, and of mappings.
#include "collect/sources/table.h"

static bool prepare(const struct source_wishes *wishes, struct source *source) {
    struct perf_event_attr *attr = &source->attr;
    attr->config = PERF_COUNT_SW_DUMMY;
    attr->enable_on_exec = !source->is_per_cpu && wishes->starts_at_exec;
    attr->mmap = attr->mmap2 = attr->mmap_data = attr->comm = attr->comm_exec = attr->task = 1;
    return true;
}

const struct source_type changes_source = {
    .name = "processes and mappings",
    .prepare = prepare,
    .ring = RING_CHANGES,
    .is_never_paused = true,
};
