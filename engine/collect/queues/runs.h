// Puts what the sources saw in order of time. Each source hands over runs of entries, which
// consist of a few stretches that are in order.
#pragma once

#include "collect/queues/blocks.h"
#include "locate/entries.h"

struct entry {
    uint64_t time; // monotonic on the way to a locator, and a TSTAMP from there on
    uint32_t size;
    uint16_t kind;
    bool is_copy;         // another lane has it too, and passes it on
    struct block *lender; // that the payload points into, and uses; or NULL
    uint64_t payload[];
};

static inline struct entry *entry_of_payload(void *payload) {
    return (struct entry *)payload - 1;
}

struct stretch { // of entries, as one user of their block
    struct block *block;
    uint8_t *at, *end;
    uint64_t time, serial; // the first entry's; its place among those that were added
};

typedef ARRAY(struct stretch) stretch_list;

struct run {           // a zeroed one is empty
    struct pool *pool; // or NULL
    struct block *filling;
    stretch_list stretches;
    uint64_t last_time;
};

// Returns room for the payload.
void *run_append(struct run *run, enum entry_kind kind, uint64_t time, size_t size);
void run_append_number(struct run *run, enum entry_kind kind, uint64_t time, uint64_t number);

// Moves the entries to the list, and leaves the run empty. One without a pool then holds nothing.
void run_hand_over(struct run *run, stretch_list *list);
void run_deinit(struct run *run);
void stretches_deinit(stretch_list *list);

struct merge { // a zeroed one is empty
    stretch_list heap;
    uint64_t serial;
    struct block *block; // that holds the entry last returned
    struct block *spent, *spent_lender;
};

// Both take the entries, and leave what held them empty.
void merge_add(struct merge *merge, struct run *run);
void merge_add_stretches(struct merge *merge, stretch_list *list);
// The earliest entry up to `horizon`, valid until the next call; or NULL. Of equal times, the one
// that was added first comes first.
struct entry *merge_next(struct merge *merge, uint64_t horizon);
void merge_deinit(struct merge *merge);
