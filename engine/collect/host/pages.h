// Where a live process's pages lie: physical address, page size and NUMA node. Pages move, so an
// answer is kept only briefly.
#pragma once

#include "store/event.h"

struct pages;

struct pages *pages_create(void);
void pages_destroy(struct pages *pages); // accepts NULL

// From VADDR and SPACE, sets those of PADDR, PAGESIZE and PAGE_NODE that are unknown and can be
// had. With `tid` 0 the address space is gone, and only the
// answers that were true at about TSTAMP are used. `now` is a TSTAMP too.
void pages_describe(struct pages *pages, uint32_t pid, uint32_t tid, uint64_t now,
                    struct event *event);

// Whether this process is shown physical frame numbers.
bool pages_frames_are_visible(void);
