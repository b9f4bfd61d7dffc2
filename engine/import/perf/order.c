#include "import/perf/order.h"

#include <linux/perf_event.h>

#define SWAP(left, right)                                                                          \
    do {                                                                                           \
        __typeof__(left) swapped = left;                                                           \
        left = right;                                                                              \
        right = swapped;                                                                           \
    } while (0)

void perf_order_deinit(struct perf_order *order) {
    ARRAY_FREE(&order->queue);
    ARRAY_FREE(&order->spare_queue);
    ARRAY_FREE(&order->bytes);
    ARRAY_FREE(&order->spare_bytes);
}

static size_t end_of_run(const struct queued_record *records, size_t first, size_t count) {
    size_t end = first + (first < count);
    while (end < count && records[end - 1].time <= records[end].time)
        end++;
    return end;
}

static void merge(const struct queued_record *from, size_t first, size_t middle, size_t end,
                  struct queued_record *into) {
    for (size_t left = first, right = middle, next = first; next < end; next++) {
        bool take_left = right == end || (left < middle && from[left].time <= from[right].time);
        into[next] = from[take_left ? left++ : right++];
    }
}

// The queue is a few sorted runs, one for each CPU, so merging them beats a general sort.
static void sort_queue(struct perf_order *order) {
    size_t count = order->queue.count;
    while (end_of_run(order->queue.items, 0, count) < count) {
        ARRAY_RESERVE(&order->spare_queue, count);
        order->spare_queue.count = count;
        for (size_t first = 0; first < count;) {
            size_t middle = end_of_run(order->queue.items, first, count);
            size_t end = end_of_run(order->queue.items, middle, count);
            merge(order->queue.items, first, middle, end, order->spare_queue.items);
            first = end;
        }
        SWAP(order->queue, order->spare_queue);
    }
}

static struct raw_record record_of(const uint8_t *bytes, const struct queued_record *queued) {
    struct perf_event_header header;
    memcpy(&header, bytes + queued->place, sizeof header);
    return (struct raw_record){bytes + queued->place, queued->offset, header.type, header.size};
}

static uint32_t keep_bytes(struct perf_order *order, const struct raw_record *record) {
    size_t place = order->bytes.count;
    ARRAY_RESERVE(&order->bytes, place + record->size);
    memcpy(order->bytes.items + place, record->bytes, record->size);
    order->bytes.count += record->size;
    return (uint32_t)place;
}

// Hands on the first records of the sorted queue, and packs the others together.
static struct error *release(struct perf_order *order, size_t count) {
    struct queued_record *records = order->queue.items;
    for (size_t i = 0; i < count; i++) {
        struct raw_record record = record_of(order->bytes.items, &records[i]);
        TRY(order->handle(order->context, &record, records[i].event));
    }
    SWAP(order->bytes, order->spare_bytes);
    order->bytes.count = 0;
    order->queue.count -= count;
    for (size_t i = 0; i < order->queue.count; i++) {
        records[i] = records[count + i];
        struct raw_record record = record_of(order->spare_bytes.items, &records[i]);
        records[i].place = keep_bytes(order, &record);
    }
    return NULL;
}

struct error *perf_order_add(struct perf_order *order, const struct raw_record *record,
                             uint64_t time, uint32_t event) {
    ARRAY_PUSH(&order->queue, {time, record->offset, keep_bytes(order, record), event});
    order->newest = max_u64(order->newest, time);
    while (order->bytes.count + order->queue.count * sizeof(struct queued_record) >
           order->bytes_limit) {
        sort_queue(order);
        TRY(release(order, (order->queue.count + 1) / 2));
    }
    return NULL;
}

struct error *perf_order_end_round(struct perf_order *order) {
    sort_queue(order);
    size_t count = 0;
    while (count < order->queue.count &&
           order->queue.items[count].time <= order->newest_of_last_round)
        count++;
    order->newest_of_last_round = order->newest;
    return count ? release(order, count) : NULL;
}

struct error *perf_order_finish(struct perf_order *order) {
    sort_queue(order);
    return release(order, order->queue.count);
}
