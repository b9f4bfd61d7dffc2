// Writes messages into the channel's lanes.
#include "agent/agent.h"

#include <fcntl.h>
#include <sched.h>

void begin_message(struct agent_message *message, enum agent_message_kind kind) {
    static const struct agent_message empty;
    copy_bytes(message, &empty, sizeof empty);
    message->kind = kind;
    message->pid = agent.pid;
    message->tid = this_thread.tid;
    // A sample may come while the program has forbidden itself the cycle counter, unseen.
    message->time = kind == AGENT_WAIT || kind == AGENT_RELEASE
                        ? agent_now()
                        : time_from_kernel(CLOCK_MONOTONIC) - agent.clock_offset;
    message->state.cpu = sched_getcpu();
    message->state.thread_pointer = thread_pointer();
}

static void copy_into_lane(struct lane *lane, uint64_t position, const void *bytes, size_t size) {
    size_t offset = position % LANE_BYTES;
    size_t first = size < LANE_BYTES - offset ? size : LANE_BYTES - offset;
    copy_bytes(lane->bytes + offset, bytes, first);
    if (first < size)
        copy_bytes(lane->bytes, (const char *)bytes + first, size - first);
}

static bool try_lane(struct lane *lane, const struct agent_message *message, const void *data) {
    uint64_t nobody = 0;
    if (!atomic_compare_exchange_strong(&lane->owner, &nobody, owner_of(agent.pid, message->tid)))
        return false;
    uint64_t written = atomic_load_explicit(&lane->written, memory_order_relaxed);
    // Acquire: the recorder has finished with the bytes before `read`.
    uint64_t used = written - atomic_load_explicit(&lane->read, memory_order_acquire);
    bool fits = used <= LANE_BYTES - message->size;
    if (fits) {
        copy_into_lane(lane, written, message, sizeof *message);
        copy_into_lane(lane, written + sizeof *message, data, message->data_size);
        // Release: the message is whole before the recorder sees it.
        atomic_store_explicit(&lane->written, written + message->size, memory_order_release);
    }
    atomic_store_explicit(&lane->owner, 0, memory_order_release);
    return fits;
}

bool send_message(struct agent_message *message, const void *data, size_t data_size) {
    message->data_size = data_size;
    message->size = sizeof *message + (data_size + 7) / 8 * 8;
    for (unsigned i = 0; i < 2 * LANE_COUNT; i++) {
        uint32_t lane = (message->state.cpu + i) % allowed_items(PART_LANES);
        if (may_use_item(PART_LANES, lane) && try_lane(&agent.channel->lanes[lane], message, data))
            return true;
    }
    check_recorder();
    return false;
}

void read_thread_name(char name[AGENT_NAME_BYTES]) {
    KERNEL(prctl, PR_GET_NAME, name, 0, 0, 0);
}

void send_task(enum agent_message_kind kind, uint32_t parent_pid, uint32_t parent_tid) {
    struct agent_message message;
    begin_message(&message, kind);
    message.task = (struct agent_task){.parent_pid = parent_pid,
                                       .parent_tid = parent_tid,
                                       .stack_low = this_thread.stack_low,
                                       .stack_high = this_thread.stack_high,
                                       .channel_address = (uintptr_t)agent.channel};
    read_thread_name(message.task.name);
    send_message(&message, NULL, 0);
}

static size_t read_maps(char *text) {
    long file = KERNEL(openat, AT_FDCWD, OWN_MAPS, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return 0;
    size_t size = 0;
    for (long got; (got = KERNEL(read, file, text + size, MAPS_TEXT_BYTES - size)) > 0;)
        size += got;
    KERNEL(close, file);
    return size;
}

void send_maps(void) {
    KEEP_ERRNO;
    long text = KERNEL(mmap, NULL, MAPS_TEXT_BYTES, PROT_READ | PROT_WRITE,
                       MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (text < 0)
        return;
    size_t size = read_maps((char *)text);
    struct agent_message message;
    begin_message(&message, AGENT_MAPS_TEXT);
    if (size)
        send_message(&message, (char *)text, size);
    KERNEL(munmap, text, MAPS_TEXT_BYTES);
}
