// Puts an entry into a run with all that it points to, so that another thread can read it.
#pragma once

#include "collect/queues/runs.h"

// A sighting's stack is not copied if it lies in `lender`, which may be NULL. A mapping's build id
// and a sighting's readings and red zone are left out.
void run_pack(struct run *run, enum entry_kind kind, uint64_t time, const void *payload,
              struct block *lender);
