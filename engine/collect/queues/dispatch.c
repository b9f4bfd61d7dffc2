#include "collect/queues/dispatch.h"

#include "base/clock.h"
#include "base/map.h"

#include <math.h>
#include <string.h>

enum {
    RESERVE_DIVISOR = 8, // of a mailbox, for changes
    THINNEST = 1024,
};

#define ROOM_TO_THIN 0.625 // thinning begins with less of a mailbox free,
#define ROOM_TO_LOSE 0.25  // and is at its thinnest here

void dispatcher_deinit(struct dispatcher *dispatcher) {
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++)
        free(TAKE(dispatcher->runs[lane].bytes));
}

// The rate falls with the square of the room, so a long stall costs detail only by degrees.
static uint64_t thinning_for(double room) {
    double left = fmax(room - ROOM_TO_LOSE, 0) / (ROOM_TO_THIN - ROOM_TO_LOSE);
    return left >= 1 ? 1 : (uint64_t)ceil(1 / fmax(left * left, 1.0 / THINNEST));
}

void dispatcher_measure(struct dispatcher *dispatcher) {
    double least = 1;
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++) {
        struct mailbox *mailbox = &dispatcher->lanes[lane];
        dispatcher->rooms[lane] = mailbox_room(mailbox);
        least = fmin(least, (double)dispatcher->rooms[lane] / (double)mailbox->limit);
    }
    dispatcher->is_filling = least < (1 + ROOM_TO_THIN) / 2;
    least = fmin(least, (double)mailbox_room(dispatcher->namer) / (double)dispatcher->namer->limit);
    dispatcher->thinning = thinning_for(least);
    dispatcher->has_thinned |= dispatcher->thinning > 1;
}

uint64_t dispatcher_draw(struct dispatcher *dispatcher) {
    uint64_t one_in = dispatcher->thinning;
    return one_in > 1 && hash_number(dispatcher->draws++) % one_in ? 0 : one_in;
}

static void *append(struct dispatcher *dispatcher, size_t lane, enum entry_kind kind, uint64_t time,
                    size_t size, size_t reserve) {
    size_t *room = &dispatcher->rooms[lane];
    if (sizeof(struct entry) + size + reserve > *room) {
        dispatcher->dropped++;
        return NULL;
    }
    *room -= sizeof(struct entry) + size;
    return run_append(&dispatcher->runs[lane], kind, time, size);
}

void *dispatch_for_thread(struct dispatcher *dispatcher, uint32_t tid, enum entry_kind kind,
                          uint64_t time, size_t size) {
    size_t lane = dispatcher->lane_count > 1 ? hash_number(tid) % dispatcher->lane_count : 0;
    return append(dispatcher, lane, kind, time, size,
                  dispatcher->lanes[lane].limit / RESERVE_DIVISOR);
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

void dispatcher_post(struct dispatcher *dispatcher) {
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++)
        mailbox_post(&dispatcher->lanes[lane], &dispatcher->runs[lane]);
}

void dispatcher_ring(struct dispatcher *dispatcher, uint64_t horizon) {
    if (dispatcher->dropped)
        dispatch_number(dispatcher, ENTRY_LOST, monotonic_now(), dispatcher->dropped);
    dispatcher->dropped = 0;
    dispatcher_post(dispatcher);
    for (size_t lane = 0; lane < dispatcher->lane_count; lane++)
        mailbox_ring(&dispatcher->lanes[lane], 0, horizon);
}
