#include "collect/queues/runs.h"

#include <stdbool.h>

static size_t entry_span(size_t payload_size) {
    return sizeof(struct entry) + ((payload_size + 7) & ~(size_t)7);
}

void *run_append(struct run *run, enum entry_kind kind, uint64_t time, size_t size) {
    run->bytes = array_grow(run->bytes, &run->capacity, run->size + entry_span(size), 1);
    struct entry *entry = (struct entry *)(run->bytes + run->size);
    *entry = (struct entry){.time = time, .kind = kind, .size = (uint32_t)size};
    run->size += entry_span(size);
    return entry->payload;
}

void run_append_number(struct run *run, enum entry_kind kind, uint64_t time, uint64_t number) {
    *(uint64_t *)run_append(run, kind, time, sizeof number) = number;
}

static struct entry *first_entry(const struct merging_run *merging) {
    return (struct entry *)(merging->run.bytes + merging->position);
}

static bool comes_before(const struct merging_run *left, const struct merging_run *right) {
    uint64_t left_time = first_entry(left)->time, right_time = first_entry(right)->time;
    return left_time != right_time ? left_time < right_time : left->serial < right->serial;
}

static void swap(struct merging_run *left, struct merging_run *right) {
    struct merging_run kept = *left;
    *left = *right;
    *right = kept;
}

void merge_add(struct merge *merge, struct run *run) {
    if (!run->size)
        return;
    ARRAY_PUSH(&merge->heap, (struct merging_run){.run = *run, .serial = merge->serial++});
    *run = (struct run){0};
    struct merging_run *heap = merge->heap.items;
    for (size_t at = merge->heap.count - 1; at && comes_before(&heap[at], &heap[(at - 1) / 2]);
         at = (at - 1) / 2)
        swap(&heap[at], &heap[(at - 1) / 2]);
}

static void sink_first(struct merge *merge) {
    struct merging_run *heap = merge->heap.items;
    for (size_t at = 0, child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        if (child + 1 < merge->heap.count && comes_before(&heap[child + 1], &heap[child]))
            child++;
        if (!comes_before(&heap[child], &heap[at]))
            return;
        swap(&heap[at], &heap[child]);
    }
}

struct entry *merge_next(struct merge *merge, uint64_t horizon) {
    if (merge->spent)
        free(TAKE(merge->spent));
    struct merging_run *first = merge->heap.items;
    if (!merge->heap.count || first_entry(first)->time > horizon)
        return NULL;
    struct entry *entry = first_entry(first);
    first->position += entry_span(entry->size);
    if (first->position == first->run.size) {
        merge->spent = first->run.bytes;
        *first = merge->heap.items[--merge->heap.count];
    }
    sink_first(merge);
    return entry;
}

void merge_deinit(struct merge *merge) {
    ARRAY_EACH(merging, &merge->heap)
        free(merging->run.bytes);
    ARRAY_FREE(&merge->heap);
    free(TAKE(merge->spent));
}
