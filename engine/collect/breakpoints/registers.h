// The one allocator of debug registers, for resampling and for watchpoints. It leaves each thread
// one, and all to a process that is being debugged or sets its own. Any thread may call it.
#pragma once

#include "base/map.h"

#include <pthread.h>

struct debug_registers { // a zeroed one has given out none
    pthread_mutex_t lock;
    struct map held;      // by tid: how many
    struct map processes; // by pid: the time until which its last answer holds, and that answer
    size_t count;
};

void debug_registers_deinit(struct debug_registers *registers);

// How many more the thread may have now.
unsigned debug_registers_free(struct debug_registers *registers, uint32_t pid, uint32_t tid);
bool debug_registers_take(struct debug_registers *registers, uint32_t pid, uint32_t tid);
void debug_registers_give_back(struct debug_registers *registers, uint32_t tid);
// Whether those that are held in the process should be given back.
bool debug_registers_are_wanted(struct debug_registers *registers, uint32_t pid);
// The kernel had none left, so the program uses them. It keeps them from now on.
void debug_registers_leave_to(struct debug_registers *registers, uint32_t pid);
