// Takes messages out of the lanes, checks them, and hands them on in order of time.
#include "collect/agent_link/liveness.h"
#include "collect/agent_link/outsiders.h"
#include "collect/agent_link/tasks.h"
#include "collect/agent_link/wait_slices.h"

#include <string.h>

static void copy_from_lane(void *target, const struct lane *lane, uint64_t position, size_t size) {
    size_t offset = position % LANE_BYTES, first = min_u64(size, LANE_BYTES - offset);
    memcpy(target, lane->bytes + offset, first);
    memcpy((char *)target + first, lane->bytes, size - first);
}

static bool is_sound(const struct agent_link *link, const struct agent_message *message,
                     uint64_t available, uint64_t now) {
    return message->size % 8 == 0 && message->size >= sizeof *message &&
           message->size <= available && message->data_size <= message->size - sizeof *message &&
           message->kind < AGENT_KIND_COUNT && message->kind != AGENT_MAPPING &&
           message->state.red_zone <= message->data_size && (pid_t)message->pid > 0 &&
           (pid_t)message->tid > 0 && message->time <= now && message->time >= link->created_at;
}

static void read_lane(struct agent_link *link, size_t index) {
    struct lane *lane = &link->channel->lanes[index];
    uint64_t position = link->lane_read[index];
    // Acquire: the messages before `written` are whole.
    uint64_t written = atomic_load_explicit(&lane->written, memory_order_acquire);
    uint64_t now = monotonic_now();
    while (position != written) {
        struct agent_message head;
        copy_from_lane(&head, lane, position, sizeof head);
        if (written - position > LANE_BYTES || !is_sound(link, &head, written - position, now)) {
            link->totals.damaged++;
            break;
        }
        if (admit_message(link, &head)) {
            struct agent_message *message = batch_reserve(&link->arrived, head.time, head.size);
            *message = head;
            copy_from_lane(message->data, lane, position + sizeof head, head.size - sizeof head);
        }
        position += head.size;
    }
    link->lane_read[index] = written;
    // Release: the bytes have been copied before a writer reuses them.
    atomic_store_explicit(&lane->read, written, memory_order_release);
}

static void free_abandoned_lanes(struct channel *channel) {
    for (struct lane *lane = channel->lanes; lane < channel->lanes + LANE_COUNT; lane++) {
        uint64_t owner = lane->owner;
        if (owner && owner_is_gone(owner))
            atomic_compare_exchange_strong(&lane->owner, &owner, 0);
    }
}

static void sort_out(void *context, const struct agent_message *message) {
    struct agent_link *link = context;
    if (message->kind == AGENT_WITHDRAW) {
        AUTO_FREE char *name = copy_substring(message->task.name, AGENT_NAME_BYTES - 1);
        outsiders_add(link->outsiders, name, "went on under a seccomp filter");
        return;
    }
    if (link->board && message->kind == AGENT_EXEC)
        drop_waits_before_exec(link, message);
    if (link->options.sample_period)
        follow_message(link, message);
    if (link->board && message->kind == AGENT_WAIT)
        slice_ended_wait(link, message);
    if (link->board && message->kind == AGENT_RELEASE)
        pass_release(link, message);
}

void agent_link_drain(struct agent_link *link, bool last, agent_sink *sink, void *context) {
    link->channel->date_at_zero = date_at_zero();
    uint64_t now = monotonic_now();
    size_t waiting = 0;
    for (size_t i = 0; i < LANE_COUNT; i++)
        waiting += min_u64(link->channel->lanes[i].written - link->lane_read[i], LANE_BYTES);
    expect_bytes(link, waiting);
    for (size_t i = 0; i < LANE_COUNT; i++)
        read_lane(link, i);
    batch_deliver(&link->arrived, sort_out, link);
    if (link->board)
        slice_open_waits(link, now, last);
    follow_processes(link, now, last);
    free_abandoned_lanes(link->channel);
    batch_deliver(&link->outgoing, sink, context);
}
