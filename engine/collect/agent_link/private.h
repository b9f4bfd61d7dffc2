// What the parts of the link share.
#pragma once

#include "agent/protocol.h"
#include "base/map.h"
#include "collect/agent_link/link.h"

// The messages of one drain, copied out of the program's reach.
struct batch {
    number_list words;
    ARRAY(struct batch_entry {
        uint64_t time;
        size_t offset;
    })
    entries;
};

// Copies the message and its data. The copy, like any other, moves at the next addition.
struct agent_message *batch_add(struct batch *batch, const struct agent_message *message,
                                const void *data);

struct wait_reader {
    struct map reported; // (owner, began) -> up to when a wait in progress has been reported
    uint64_t next_sweep;
    uint64_t paced_at, arrivals; // waits since then
    uint64_t thin_below;
};

struct agent_link {
    struct agent_options options;
    char *library;
    int segment;
    uint64_t cookie;
    struct channel *channel;
    struct wait_board *board; // NULL without sync
    struct heap_reader *heap; // NULL without heap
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

// liveness.c

bool process_is_gone(uint32_t pid);
bool owner_is_gone(uint64_t owner);

// library.c

MUST_CHECK struct error *find_agent_library(uid_t user, char **path);

// wait_slices.c. These add to `outgoing`.

uint64_t calibrate_wait_threshold(void);
void slice_ended_wait(struct agent_link *link, const struct agent_message *message);
// `now` must have been read before the lanes were.
void slice_open_waits(struct agent_link *link, uint64_t now, bool last);
void drop_waits_before_exec(struct agent_link *link, const struct agent_message *exec);

// tasks.c. These add to `outgoing`.

void follow_message(struct agent_link *link, const struct agent_message *message);
void follow_processes(struct agent_link *link, uint64_t now, bool last);
void forget_processes(struct agent_link *link);

// heap_reader.c

MUST_CHECK struct error *heap_reader_create(struct heap_log *log, uint64_t epoch,
                                            struct heap_reader **created);
void heap_reader_destroy(struct heap_reader *reader); // accepts NULL
uint64_t heap_reader_gaps(const struct heap_reader *reader);
