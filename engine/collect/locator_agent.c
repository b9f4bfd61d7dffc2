// Reads the agent's messages for the locator.
#include "collect/locator.h"

static struct capture capture_of(const struct locator *locator, const struct agent_message *message,
                                 enum event_kind kind, uint64_t time) {
    const struct agent_state *state = &message->state;
    struct capture capture = {.pid = message->pid,
                              .tid = message->tid,
                              .stack.user = {.registers = state->registers,
                                             .known = state->known,
                                             .stack = message->data + state->red_zone,
                                             .stack_size = message->data_size - state->red_zone},
                              .red_zone = state->red_zone,
                              .thread_pointer = state->thread_pointer};
    event_set(&capture.event, COLUMN_KIND, kind);
    event_set(&capture.event, COLUMN_TSTAMP, locator_tstamp(locator, time));
    if (state->cpu >= 0)
        event_set(&capture.event, COLUMN_CPUID, (uint64_t)state->cpu);
    return capture;
}

static void handle_sample(struct locator *locator, const struct agent_message *message) {
    struct capture capture = capture_of(locator, message, KIND_CLOCK, message->time);
    event_set(&capture.event, COLUMN_PERIOD, message->sample.period);
    locate_timed_sample(locator, &capture);
    if (*message->sample.name)
        locator_change_task(locator, (struct task_change){TASK_RENAME, message->pid, message->tid},
                            message->sample.name);
}

static void handle_wait(struct locator *locator, const struct agent_message *message) {
    const struct agent_wait *wait = &message->wait;
    struct capture capture = capture_of(locator, message, KIND_WAIT, wait->slice_start);
    struct event *event = &capture.event;
    event_add_flag(event, FLAG_WAIT);
    event_set(event, COLUMN_PERIOD, wait->period);
    event_set(event, COLUMN_WAIT_KIND, wait->kind);
    event_set(event, COLUMN_EVT_TIME, message->time - wait->slice_start);
    event_set(event, COLUMN_WAIT_TIME, message->time - wait->began);
    if (wait->lock) {
        event_set(event, COLUMN_VADDR, wait->lock);
        event_set(event, COLUMN_ORIGIN, ORIGIN_LOCK);
    }
    locate_event(locator, ENTRY_WAIT, &capture, false);
}

static void handle_mapping(struct locator *locator, const struct agent_message *message) {
    const struct agent_mapping *mapping = &message->mapping;
    struct mapping_report report = {.start = mapping->start,
                                    .end = mapping->end,
                                    .offset = mapping->offset,
                                    .device = mapping->device,
                                    .inode = mapping->inode,
                                    .executable = mapping->executable,
                                    .shared = mapping->shared,
                                    .path = (const char *)message->data};
    locator_change_mapping(locator, message->pid, &report);
}

static void handle_task(struct locator *locator, enum task_change_kind kind,
                        const struct agent_message *message) {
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
    locator_change_task(locator, change,
                        kind == TASK_EXEC || kind == TASK_RENAME ? task->name : NULL);
}

void locate_agent_message(struct locator *locator, const struct agent_message *message) {
    switch (message->kind) {
    case AGENT_SAMPLE:
        handle_sample(locator, message);
        break;
    case AGENT_WAIT:
        handle_wait(locator, message);
        break;
    case AGENT_EXEC:
        handle_task(locator, TASK_EXEC, message);
        break;
    case AGENT_FORK:
        handle_task(locator, TASK_FORK, message);
        break;
    case AGENT_RENAME:
        handle_task(locator, TASK_RENAME, message);
        break;
    case AGENT_EXIT:
        handle_task(locator, TASK_EXIT, message);
        break;
    case AGENT_MAPPING:
        handle_mapping(locator, message);
        break;
    default:
        break;
    }
}
