// Tells a kernel lock without seeing the kernel. A read or a write holds the lock of its file's
// position, or of its pipe, for most of the call. So when calls on one of them keep more than a CPU
// busy, some of those CPUs wait.
#pragma once

#include "base/map.h"
#include "store/event.h"

struct descriptors {    // zeroed to begin with
    struct map numbers; // (pid, descriptor) -> what it was when last looked up
    struct map loads;   // by lock
};

void descriptors_deinit(struct descriptors *descriptors);

struct descriptor_use {
    uint32_t pid, descriptor; // of a live process
    const char *call;
    uint64_t time, cost; // a TSTAMP, and the CPU time that the sample stands for
};

// The lock that such calls have lately been queuing for, or KERNEL_LOCK_COUNT.
enum kernel_lock descriptors_add_use(struct descriptors *descriptors, struct descriptor_use use);
