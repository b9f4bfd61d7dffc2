// Names a wake-up: the waker's call, the woken thread and, for a futex, its address.
#pragma once

#include "locate/naming/naming.h"

// The sighting's event has the woken thread's TID as its WAITER, or else the lock as its VADDR.
void name_wake(struct naming *naming, struct sighting *sighting);
