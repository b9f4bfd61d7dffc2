#include "collect/queues/dispatch.h"

#include "base/clock.h"
#include "base/map.h"

#include <math.h>
#include <string.h>

enum {
    THINNEST = 1024,
};

// As parts of the pool. The lanes need some of what is left, for what they add to each entry.
#define ROOM_TO_THIN 0.625
#define ROOM_AT_THINNEST 0.25
#define ROOM_FOR_CHANGES_ONLY 0.125

void dispatcher_deinit(struct dispatcher *dispatcher) {
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++)
        run_deinit(&dispatcher->runs[lane]);
}

// The rate falls with the square of the room, so a long stall costs detail only by degrees.
uint64_t dispatcher_thinning(const struct dispatcher *dispatcher) {
    double left =
        fmax(pool_room(dispatcher->pool) - ROOM_AT_THINNEST, 0) / (ROOM_TO_THIN - ROOM_AT_THINNEST);
    return left >= 1 ? 1 : (uint64_t)ceil(1 / fmax(left * left, 1.0 / THINNEST));
}

uint64_t dispatcher_draw(struct dispatcher *dispatcher) {
    uint64_t one_in = dispatcher_thinning(dispatcher);
    dispatcher->has_thinned |= one_in > 1;
    return one_in > 1 && hash_number(dispatcher->draws++) % one_in ? 0 : one_in;
}

static void *append(struct dispatcher *dispatcher, size_t lane, enum entry_kind kind, uint64_t time,
                    size_t size, double reserve) {
    if (pool_room(dispatcher->pool) <= reserve) {
        dispatcher->dropped++;
        return NULL;
    }
    dispatcher->unrung += size;
    dispatcher->runs[lane].pool = dispatcher->pool;
    return run_append(&dispatcher->runs[lane], kind, time, size);
}

void *dispatch_for_thread(struct dispatcher *dispatcher, uint32_t tid, enum entry_kind kind,
                          uint64_t time, size_t size) {
    size_t lane = dispatcher->lane_count > 1 ? hash_number(tid) % dispatcher->lane_count : 0;
    return append(dispatcher, lane, kind, time, size, ROOM_FOR_CHANGES_ONLY);
}

void dispatch_to_all(struct dispatcher *dispatcher, enum entry_kind kind, uint64_t time,
                     const void *payload, size_t size) {
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++) {
        void *room = append(dispatcher, lane, kind, time, size, 0);
        if (!room)
            continue;
        memcpy(room, payload, size);
        entry_of_payload(room)->is_copy = lane > 0;
    }
}

void dispatch_number(struct dispatcher *dispatcher, enum entry_kind kind, uint64_t time,
                     uint64_t number) {
    run_append_number(&dispatcher->runs[0], kind, time, number);
}

void dispatcher_ring(struct dispatcher *dispatcher, uint64_t horizon) {
    if (dispatcher->dropped)
        dispatch_number(dispatcher, ENTRY_LOST, monotonic_now(), dispatcher->dropped);
    dispatcher->dropped = dispatcher->unrung = 0;
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++) {
        mailbox_post(&dispatcher->lanes[lane], &dispatcher->runs[lane]);
        mailbox_ring(&dispatcher->lanes[lane], 0, horizon);
    }
}
