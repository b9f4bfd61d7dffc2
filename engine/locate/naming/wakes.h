// Names a wake-up: the waker's call, the woken thread and, for a futex, its address.
#pragma once

#include "locate/naming/naming.h"

// The sighting is one of these. From the kernel: the waker, with the woken thread's TID as its
// WAITER. From the agent, with the lock as VADDR and the call as PC: a thread that releases, or a
// waiter, with no stack and the releaser's TID as its HOLDER.
void name_wake(struct naming *naming, struct sighting *sighting);
void learn_outer_id(struct naming *naming, const struct outer_id *ids);
