// Puts what the sources saw in order of time. Each source hands over runs: blocks of entries that
// are already in order.
#pragma once

#include "base/array.h"
#include "locate/entries.h"

struct entry {
    uint64_t time; // monotonic on the way to a locator, and a TSTAMP from there on
    uint32_t size;
    uint16_t kind;
    bool is_copy; // another lane has it too, and passes it on
    uint64_t payload[];
};

static inline struct entry *entry_of_payload(void *payload) {
    return (struct entry *)payload - 1;
}

struct run { // a zeroed one is empty
    uint8_t *bytes;
    size_t size, capacity;
};

// Returns room for the payload, valid until the next call.
void *run_append(struct run *run, enum entry_kind kind, uint64_t time, size_t size);
void run_append_number(struct run *run, enum entry_kind kind, uint64_t time, uint64_t number);

struct merging_run {
    struct run run;
    size_t position;
    uint64_t serial;
};

struct merge { // a zeroed one is empty
    ARRAY(struct merging_run) heap;
    uint64_t serial;
    uint8_t *spent; // the run that holds the entry last returned, if that was its last
};

// Takes the run's bytes and leaves it empty.
void merge_add(struct merge *merge, struct run *run);
// The earliest entry up to `horizon`, valid until the next call; or NULL. Of equal times, the one
// that was added first comes first.
struct entry *merge_next(struct merge *merge, uint64_t horizon);
void merge_deinit(struct merge *merge);
