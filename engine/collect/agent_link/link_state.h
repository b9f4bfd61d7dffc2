// The state that the parts of the link share.
#pragma once

#include "agent/protocol.h"
#include "base/map.h"
#include "collect/agent_link/batch.h"
#include "collect/agent_link/link.h"

struct wait_reader {
    struct map reported; // (owner, began) -> up to when a wait in progress has been reported
    uint64_t next_sweep;
    uint64_t paced_at, arrivals; // waits since then
    uint64_t thin_below;
    uint64_t one_in, draws;    // how many of this drain's waits each that is kept stands for
    uint64_t backlog_thinning; // less 1
    size_t stack_bytes;        // of waits in progress, passed on in this drain
};

struct agent_link {
    struct agent_options options;
    char *library;
    int segment;
    uint64_t cookie;
    struct channel *channel;
    struct wait_board *board; // NULL without sync
    struct heap_reader *heap; // NULL without heap
    struct outsiders *outsiders;
    uint32_t first_pid;
    uint64_t created_at, origin;
    _Atomic bool paused;
    _Atomic uint64_t resumed_at;

    uint64_t lane_read[LANE_COUNT];
    struct batch arrived, outgoing;
    struct wait_reader waits;
    struct map processes; // pid -> struct followed_process, for the signal source
    struct agent_totals totals;
};

// For the channel's member of that name. The date can be set, so it is kept fresh.
static inline uint64_t date_at_zero(void) {
    uint64_t least = UINT64_MAX;
    for (int tries = 0; tries < 3; tries++) {
        uint64_t now = monotonic_now();
        struct timespec date;
        clock_gettime(CLOCK_REALTIME, &date);
        least = min_u64(least, (uint64_t)date.tv_sec * SECOND + (uint64_t)date.tv_nsec - now);
    }
    return least;
}
