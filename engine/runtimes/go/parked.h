// Goroutines that wait for a sync.Mutex or RWMutex. They park inside the runtime, where the kernel
// sees nothing, so the runtime's table of semaphores is read now and then.
#pragma once

#include "program/runtime.h"

// Whether the table of a Go module can be found.
bool go_can_poll(struct module *module);
void go_poll_waits(struct space *space, parked_visitor *visit, void *context);
