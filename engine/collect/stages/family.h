// The processes that are being recorded, among all those that events on CPUs see.
#pragma once

#include "base/array.h"
#include "perf/record.h"

enum {
    PID_LIMIT = 1 << 22 // the kernel's
};

struct family {
    bool has_everyone, follows_children;
    uint32_t awaited; // a held command, which joins at its exec; or 0
    uint64_t since;   // the monotonic time of that exec
    uint64_t members[PID_LIMIT / 64];
};

static inline bool family_has(const struct family *family, uint32_t pid, uint64_t time) {
    return family->has_everyone ||
           (pid < PID_LIMIT && family->members[pid / 64] >> pid % 64 & 1 && time >= family->since);
}

void family_add(struct family *family, uint32_t pid);
// Takes the records of changes, in order of time. `is_inherited`: an event on the program's own
// threads wrote it. Returns whether it is about a member.
bool family_follow(struct family *family, const struct perf_record *record, bool is_inherited);
