// Hands each message from the agent to the part of the collector that it concerns.
#include "collect/collector.h"
#include "collect/samples.h"

static struct user_state user_state_of(const struct agent_message *message) {
    return (struct user_state){.registers = message->state.registers,
                               .known = message->state.known,
                               .stack = message->data + message->state.red_zone,
                               .stack_size = message->data_size - message->state.red_zone};
}

static struct thread *start_event(struct collector *collector, const struct agent_message *message,
                                  enum event_kind kind, uint64_t time, struct event *event) {
    uint64_t tstamp = collector_tstamp(collector, time);
    struct thread *thread = program_thread(collector->program, message->pid, message->tid, tstamp);
    if (message->state.thread_pointer)
        thread_set_pointer(thread, message->state.thread_pointer);
    event_set(event, COLUMN_KIND, kind);
    event_set(event, COLUMN_TSTAMP, tstamp);
    if (message->state.cpu >= 0)
        event_set(event, COLUMN_CPUID, (uint64_t)message->state.cpu);
    return thread;
}

static void handle_sample(struct collector *collector, const struct agent_message *message) {
    struct event event = {0};
    struct thread *thread = start_event(collector, message, KIND_CLOCK, message->time, &event);
    if (*message->sample.name)
        program_rename(collector->program, message->pid, message->tid, message->sample.name);
    event_set(&event, COLUMN_PERIOD, message->sample.period);
    struct stack_sample stack = {.user = user_state_of(message)};
    collect_timed_sample(collector, thread, &stack, message->state.red_zone, &event);
}

static void handle_wait(struct collector *collector, const struct agent_message *message) {
    const struct agent_wait *wait = &message->wait;
    struct event event = {0};
    struct thread *thread = start_event(collector, message, KIND_WAIT, wait->slice_start, &event);
    struct stack_sample stack = {.user = user_state_of(message), .starts_at_return = true};
    thread_stamp(thread, &event);
    thread_name_stack(thread, &stack, &event);
    event_add_flag(&event, FLAG_WAIT);
    event_set(&event, COLUMN_PERIOD, wait->period);
    event_set(&event, COLUMN_WAIT_KIND, wait->kind);
    event_set(&event, COLUMN_EVT_TIME, message->time - wait->slice_start);
    event_set(&event, COLUMN_WAIT_TIME, message->time - wait->began);
    if (wait->lock) {
        event_set(&event, COLUMN_VADDR, wait->lock);
        event_set(&event, COLUMN_ORIGIN, ORIGIN_LOCK);
        describe_address(collector, thread, &(struct data_clues){.user = stack.user}, &event);
    }
    collector_write(collector, &event);
}

static void handle_mapping(struct collector *collector, const struct agent_message *message,
                           uint64_t tstamp) {
    const struct agent_mapping *mapping = &message->mapping;
    struct mapping_report report = {.start = mapping->start,
                                    .end = mapping->end,
                                    .offset = mapping->offset,
                                    .device = mapping->device,
                                    .inode = mapping->inode,
                                    .executable = mapping->executable,
                                    .shared = mapping->shared,
                                    .path = (const char *)message->data};
    program_map(collector->program, message->pid, &report, tstamp);
}

static void handle_start(struct collector *collector, const struct agent_message *message,
                         uint64_t tstamp) {
    const struct agent_task *task = &message->task;
    if (message->kind == AGENT_EXEC)
        collector_exec(collector, &(struct perf_comm){message->pid, message->tid, task->name, true},
                       tstamp);
    else
        collector_fork(collector,
                       &(struct perf_task){.pid = message->pid,
                                           .parent_pid = task->parent_pid,
                                           .tid = message->tid,
                                           .parent_tid = task->parent_tid},
                       tstamp);
    if (task->stack_high)
        thread_set_stack(program_thread(collector->program, message->pid, message->tid, tstamp),
                         task->stack_low, task->stack_high);
}

void collect_agent_message(struct collector *collector, const struct agent_message *message) {
    uint64_t tstamp = collector_tstamp(collector, message->time);
    switch (message->kind) {
    case AGENT_SAMPLE:
        handle_sample(collector, message);
        break;
    case AGENT_WAIT:
        handle_wait(collector, message);
        break;
    case AGENT_EXEC:
    case AGENT_FORK:
        handle_start(collector, message, tstamp);
        break;
    case AGENT_RENAME:
        program_rename(collector->program, message->pid, message->tid, message->task.name);
        break;
    case AGENT_EXIT:
        collector_exit(collector, message->pid, message->tid, tstamp);
        break;
    case AGENT_MAPPING:
        handle_mapping(collector, message, tstamp);
        break;
    default:
        break;
    }
}
