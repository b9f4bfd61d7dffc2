#include "collect/stages/family.h"

static void set_member(struct family *family, uint32_t pid, bool is_member) {
    if (!pid || pid >= PID_LIMIT) // 0 is a process outside this pid namespace
        return;
    family->members[pid / 64] &= ~(UINT64_C(1) << pid % 64);
    family->members[pid / 64] |= (uint64_t)is_member << pid % 64;
}

void family_add(struct family *family, uint32_t pid) {
    set_member(family, pid, true);
}

// A member stays one after its end, for its last samples, until a stranger gets its id.
bool family_follow(struct family *family, const struct perf_record *record, bool is_inherited) {
    const struct perf_task *task = &record->task;
    bool is_task = record->type == PERF_RECORD_FORK || record->type == PERF_RECORD_EXIT;
    uint32_t pid = is_task ? task->pid : record->pid;
    if (record->type == PERF_RECORD_COMM && record->comm.is_exec && pid == family->awaited) {
        family->awaited = 0;
        family->since = record->time;
        family_add(family, pid);
    }
    if (is_inherited && family->follows_children) // even if the record of its fork was lost
        family_add(family, pid);
    else if (record->type == PERF_RECORD_FORK && pid != task->parent_pid)
        set_member(family, pid,
                   family->follows_children && family_has(family, task->parent_pid, record->time));
    return family_has(family, pid, record->time);
}
