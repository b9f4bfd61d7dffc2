// An object's labels for many events: each is made once, and equal ones share a number.
#pragma once

#include "base/map.h"
#include "labels/labels.h"

#define NO_LABEL SIZE_MAX
#define NO_SPACE 0

struct label_cache { // a zeroed one with a labeler is empty
    const struct labeler *labeler;
    string_list labels;
    struct map by_key, by_text;
};

// The label's place in `labels`, or NO_LABEL. `space` is the event's ASID, or NO_SPACE.
size_t label_cache_find(struct label_cache *cache, uint64_t key, uint64_t space);
void label_cache_clear(struct label_cache *cache); // frees all that it holds
