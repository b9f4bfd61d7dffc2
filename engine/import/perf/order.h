// Puts records in order of time. perf writes each CPU's buffer in turn and then marks a round, so
// no record is older than the newest one of the round before last.
#pragma once

#include "import/perf/stream.h"

enum {
    // A round that is larger is let through in parts, and may then be out of order.
    PERF_ORDER_BYTES_LIMIT = 256 << 20
};

struct queued_record {
    uint64_t time, offset;
    uint32_t place, event; // where its bytes are; the caller's number for its event
};

typedef struct error *ordered_handler(void *context, const struct raw_record *record,
                                      uint32_t event);

struct perf_order { // set the first three, and zero the rest
    ordered_handler *handle;
    void *context;
    size_t bytes_limit;
    ARRAY(struct queued_record) queue, spare_queue;
    ARRAY(uint8_t) bytes, spare_bytes;
    uint64_t newest, newest_of_last_round;
};

void perf_order_deinit(struct perf_order *order);

// Copies the record. Records of equal time keep their order.
MUST_CHECK struct error *perf_order_add(struct perf_order *order, const struct raw_record *record,
                                        uint64_t time, uint32_t event);
MUST_CHECK struct error *perf_order_end_round(struct perf_order *order);
MUST_CHECK struct error *perf_order_finish(struct perf_order *order);
