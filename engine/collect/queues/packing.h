// Copies an entry into a run with all that it points to, so that another thread can read it.
#pragma once

#include "collect/queues/runs.h"

size_t packed_size(enum entry_kind kind, const void *payload);
void run_pack(struct run *run, enum entry_kind kind, uint64_t time, const void *payload);
// The payload as it was packed, but for a mapping's build id, and a sighting's readings and red
// zone. It lasts as long as the entry.
void *entry_unpack(struct entry *entry);
