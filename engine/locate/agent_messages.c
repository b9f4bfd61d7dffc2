#include "locate/agent_messages.h"

#include "base/clock.h"
#include "locate/addresses.h"

#include <string.h>

static void sighting_of_message(const struct agent_message *message, enum event_kind kind,
                                uint64_t time, struct sighting *sighting) {
    const struct agent_state *state = &message->state;
    sighting_init(sighting, message->pid, message->tid, time);
    memcpy(sighting->registers, state->registers, sizeof sighting->registers);
    sighting->stack.user.known = state->known;
    sighting->stack.user.stack = message->data + state->red_zone;
    sighting->stack.user.stack_size = message->data_size - state->red_zone;
    sighting->red_zone = state->red_zone;
    sighting->thread_pointer = state->thread_pointer;
    event_set(&sighting->event, COLUMN_KIND, kind);
    event_set(&sighting->event, COLUMN_TSTAMP, time);
    if (state->cpu >= 0)
        event_set(&sighting->event, COLUMN_CPUID, (uint64_t)state->cpu);
}

static void take_sample(struct locator *locator, const struct agent_message *message,
                        uint64_t time) {
    struct sighting sighting;
    sighting_of_message(message, KIND_CLOCK, time, &sighting);
    event_set(&sighting.event, COLUMN_PERIOD, message->sample.period);
    locate_timed_sample(locator, &sighting);
    if (*message->sample.name)
        locator_change_task(locator, time,
                            (struct task_change){TASK_RENAME, message->pid, message->tid},
                            message->sample.name);
}

static void describe_release(const struct agent_wait *wait, uint64_t start, struct event *event) {
    event_set(event, COLUMN_KIND, KIND_WAKE);
    event_set(event, COLUMN_TSTAMP, time_since(start, wait->release.time));
    event_set(event, COLUMN_PERIOD, wait->period);
    event_set(event, COLUMN_PC, wait->release.call);
    event_set(event, COLUMN_VADDR, wait->lock);
    event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    event_set(event, COLUMN_WAIT_KIND, wait->kind);
    if (wait->release.wakes_all)
        event_add_flag(event, FLAG_BROADCAST);
}

static void take_release(struct locator *locator, const struct agent_message *message,
                         uint64_t start) {
    struct sighting sighting;
    sighting_of_message(message, KIND_WAKE, time_since(start, message->time), &sighting);
    describe_release(&message->wait, start, &sighting.event);
    locator_pass(locator, ENTRY_WAKE, sighting.time, &sighting);
}

// With the slice in which the wait's last release falls.
static void take_note(struct locator *locator, const struct agent_message *message,
                      uint64_t start) {
    const struct agent_wait *wait = &message->wait;
    if (wait->release.time > message->time || wait->release.time <= wait->slice_start)
        return;
    struct sighting sighting;
    sighting_init(&sighting, message->pid, message->tid, time_since(start, message->time));
    describe_release(wait, start, &sighting.event);
    event_set(&sighting.event, COLUMN_HOLDER, wait->release.tid);
    locator_pass(locator, ENTRY_WAKE, sighting.time, &sighting);
}

static void take_wait(struct locator *locator, const struct agent_message *message,
                      uint64_t start) {
    const struct agent_wait *wait = &message->wait;
    struct sighting sighting;
    sighting_of_message(message, KIND_WAIT, time_since(start, wait->slice_start), &sighting);
    struct event *event = &sighting.event;
    event_add_flag(event, FLAG_WAIT);
    event_set(event, COLUMN_PERIOD, wait->period);
    event_set(event, COLUMN_WAIT_KIND, wait->kind);
    event_set(event, COLUMN_EVT_TIME, message->time - wait->slice_start);
    event_set(event, COLUMN_WAIT_TIME, message->time - wait->began);
    if (wait->lock) {
        event_set(event, COLUMN_VADDR, wait->lock);
        event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    }
    locator_pass(locator, ENTRY_WAIT, time_since(start, message->time), &sighting);
}

static void take_mapping(struct locator *locator, const struct agent_message *message,
                         uint64_t time) {
    const struct agent_mapping *mapping = &message->mapping;
    struct mapping_change change = {.pid = message->pid,
                                    .report = {.start = mapping->start,
                                               .end = mapping->end,
                                               .offset = mapping->offset,
                                               .device = mapping->device,
                                               .inode = mapping->inode,
                                               .executable = mapping->executable,
                                               .shared = mapping->shared,
                                               .path = (const char *)message->data}};
    locator_pass(locator, ENTRY_MAPPING, time, &change);
}

static void take_task(struct locator *locator, enum task_change_kind kind,
                      const struct agent_message *message, uint64_t time) {
    const struct agent_task *task = &message->task;
    struct task_change change = {kind, message->pid, message->tid};
    if (kind == TASK_FORK || kind == TASK_EXEC)
        change = (struct task_change){kind,
                                      message->pid,
                                      message->tid,
                                      task->parent_pid,
                                      task->parent_tid,
                                      task->stack_low,
                                      task->stack_high};
    locator_change_task(locator, time, change,
                        kind == TASK_EXEC || kind == TASK_RENAME ? task->name : NULL);
}

bool agent_message_is_change(const struct agent_message *message) {
    uint32_t kind = message->kind;
    return kind == AGENT_EXEC || kind == AGENT_FORK || kind == AGENT_RENAME || kind == AGENT_EXIT ||
           kind == AGENT_MAPPING;
}

void locate_agent_message(struct locator *locator, const struct agent_message *message,
                          uint64_t start) {
    uint64_t time = time_since(start, message->time);
    switch (message->kind) {
    case AGENT_SAMPLE:
        take_sample(locator, message, time);
        break;
    case AGENT_WAIT:
        take_note(locator, message, start);
        take_wait(locator, message, start);
        break;
    case AGENT_RELEASE:
        take_release(locator, message, start);
        break;
    case AGENT_EXEC:
        take_task(locator, TASK_EXEC, message, time);
        break;
    case AGENT_FORK:
        take_task(locator, TASK_FORK, message, time);
        break;
    case AGENT_RENAME:
        take_task(locator, TASK_RENAME, message, time);
        break;
    case AGENT_EXIT:
        take_task(locator, TASK_EXIT, message, time);
        break;
    case AGENT_MAPPING:
        take_mapping(locator, message, time);
        break;
    default:
        break;
    }
}
