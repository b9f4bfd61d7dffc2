#include "collect/queues/runs.h"

#include <stdbool.h>

enum {
    ENTRY_HEAD_BYTES = 1024 // hold all but its stack
};

static size_t entry_span(size_t payload_size) {
    return sizeof(struct entry) + ((payload_size + 7) & ~(size_t)7);
}

void *run_append(struct run *run, enum entry_kind kind, uint64_t time, size_t size) {
    size_t span = entry_span(size);
    bool is_full = !run->filling || run->filling->used + span > run->filling->size;
    if (is_full) {
        block_release(run->filling);
        run->filling = block_take(run->pool, span);
    }
    uint8_t *at = run->filling->bytes + run->filling->used;
    if (is_full || !run->stretches.count || time < run->last_time)
        ARRAY_PUSH(&run->stretches, {block_share(run->filling), at, at, time});
    run->stretches.items[run->stretches.count - 1].end += span;
    run->filling->used += span;
    run->last_time = time;
    struct entry *entry = (struct entry *)at;
    *entry = (struct entry){.time = time, .kind = kind, .size = (uint32_t)size};
    return entry->payload;
}

void run_append_number(struct run *run, enum entry_kind kind, uint64_t time, uint64_t number) {
    *(uint64_t *)run_append(run, kind, time, sizeof number) = number;
}

void run_hand_over(struct run *run, stretch_list *list) {
    ARRAY_EACH(stretch, &run->stretches)
        ARRAY_PUSH(list, *stretch);
    run->stretches.count = 0;
    if (!run->pool)
        run_deinit(run);
}

void stretches_deinit(stretch_list *list) {
    ARRAY_EACH(stretch, list)
        block_release(stretch->block);
    ARRAY_FREE(list);
}

void run_deinit(struct run *run) {
    stretches_deinit(&run->stretches);
    block_release(TAKE(run->filling));
}

static struct entry *first_entry(const struct stretch *stretch) {
    return (struct entry *)stretch->at;
}

static bool comes_before(const struct stretch *left, const struct stretch *right) {
    return left->time != right->time ? left->time < right->time : left->serial < right->serial;
}

static void swap(struct stretch *left, struct stretch *right) {
    struct stretch kept = *left;
    *left = *right;
    *right = kept;
}

void merge_add_stretches(struct merge *merge, stretch_list *list) {
    ARRAY_EACH(stretch, list) {
        stretch->serial = merge->serial++;
        ARRAY_PUSH(&merge->heap, *stretch);
        struct stretch *heap = merge->heap.items;
        for (size_t at = merge->heap.count - 1; at && comes_before(&heap[at], &heap[(at - 1) / 2]);
             at = (at - 1) / 2)
            swap(&heap[at], &heap[(at - 1) / 2]);
    }
    list->count = 0;
}

void merge_add(struct merge *merge, struct run *run) {
    AUTO_ARRAY stretch_list list = {0};
    run_hand_over(run, &list);
    merge_add_stretches(merge, &list);
}

static void sink_first(struct merge *merge) {
    struct stretch *heap = merge->heap.items;
    for (size_t at = 0, child; (child = 2 * at + 1) < merge->heap.count; at = child) {
        if (child + 1 < merge->heap.count && comes_before(&heap[child + 1], &heap[child]))
            child++;
        if (!comes_before(&heap[child], &heap[at]))
            return;
        swap(&heap[at], &heap[child]);
    }
}

static void release_spent(struct merge *merge) {
    block_release(TAKE(merge->spent));
    block_release(TAKE(merge->spent_lender));
}

struct entry *merge_next(struct merge *merge, uint64_t horizon) {
    release_spent(merge);
    struct stretch *first = merge->heap.items;
    if (!merge->heap.count || first->time > horizon)
        return NULL;
    struct entry *entry = first_entry(first);
    merge->block = first->block;
    merge->spent_lender = entry->lender;
    first->at += entry_span(entry->size);
    if (first->at == first->end) {
        merge->spent = first->block;
        *first = merge->heap.items[--merge->heap.count];
    } else {
        first->time = first_entry(first)->time;
    }
    sink_first(merge);
    if (merge->heap.count) // another CPU wrote it
        prefetch_bytes(first->at, min_u64((uint64_t)(first->end - first->at), ENTRY_HEAD_BYTES));
    return entry;
}

void merge_deinit(struct merge *merge) {
    stretches_deinit(&merge->heap);
    release_spent(merge);
}
