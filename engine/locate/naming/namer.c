#include "locate/naming/namer.h"

#include "locate/naming/samples.h"
#include "locate/naming/sleeps.h"
#include "locate/naming/wakes.h"

void namer_deinit(struct namer *namer) {
    intervals_destroy(TAKE(namer->intervals));
    parked_waits_deinit(&namer->parked);
    naming_deinit(&namer->naming);
}

static void change_task(struct namer *namer, const struct task_change *change, uint64_t time) {
    bool keeps_thread = change->kind == TASK_RENAME || change->kind == TASK_FOUND;
    struct intervals *intervals = keeps_thread ? NULL : namer->intervals;
    if (intervals && change->kind == TASK_EXEC)
        intervals_end_process(intervals, change->pid, time);
    else if (intervals)
        intervals_end_thread(intervals, change->tid, time);
    task_change_apply(change, namer->naming.program, time);
    if (intervals && change->kind != TASK_EXIT)
        intervals_follow(intervals, change->pid, change->tid, time);
}

static void explain_switch(struct namer *namer, struct sighting *sighting) {
    if (!intervals_wants(namer->intervals, sighting->pid, sighting->tid))
        return;
    struct thread *thread = sighting_thread(sighting, namer->naming.program);
    sleep_describe_switch(&namer->naming, thread, &sighting->stack, &sighting->event);
    intervals_explain_next(namer->intervals, thread, &sighting->event);
}

static void take_for_intervals(struct namer *namer, enum entry_kind kind, uint64_t time,
                               void *payload) {
    const uint64_t *number = payload;
    switch (kind) {
    case ENTRY_SWITCH:
        intervals_switch(namer->intervals, payload, time);
        break;
    case ENTRY_SWITCH_SAMPLE:
        explain_switch(namer, payload);
        break;
    case ENTRY_SAMPLE:
        intervals_saw_running(namer->intervals, ((const struct sighting *)payload)->tid);
        break;
    case ENTRY_LOST:
        intervals_doubt(namer->intervals, time);
        break;
    case ENTRY_STORM:
        intervals_set_storm(namer->intervals, *number, time);
        break;
    case ENTRY_SWITCH_WINDOW:
        intervals_set_window(namer->intervals, *number, time);
        break;
    case ENTRY_PAUSE:
        intervals_pause(namer->intervals, *number, time);
        break;
    default:
        break;
    }
}

void namer_take(void *context, enum entry_kind kind, uint64_t time, void *payload) {
    struct namer *namer = context;
    struct naming *naming = &namer->naming;
    const uint64_t *number = payload;
    switch (kind) {
    case ENTRY_TASK:
        change_task(namer, payload, time);
        break;
    case ENTRY_MAPPING: {
        const struct mapping_change *change = payload;
        program_map(naming->program, change->pid, &change->report, time);
        break;
    }
    case ENTRY_SAMPLE:
        name_sample(naming, payload);
        break;
    case ENTRY_RESAMPLED:
        name_resampled(naming, payload);
        break;
    case ENTRY_KERNEL_EVENT:
        name_kernel_event(naming, payload);
        break;
    case ENTRY_WAIT:
        name_wait(naming, payload);
        break;
    case ENTRY_WAKE:
        name_wake(naming, payload);
        break;
    case ENTRY_OUTER_ID:
        learn_outer_id(naming, payload);
        break;
    case ENTRY_LOST:
        naming->totals.lost += *number;
        break;
    case ENTRY_LOST_SWITCH_SAMPLES:
        naming->totals.lost_switch_samples += *number;
        break;
    case ENTRY_THROTTLED:
        naming->totals.throttled += *number;
        break;
    default:
        break;
    }
    kernel_time_follow(&naming->kernel_time, kind, time, payload);
    if (namer->intervals)
        take_for_intervals(namer, kind, time, payload);
}

void namer_forget_ended(struct namer *namer, uint64_t time) {
    naming_settle(&namer->naming, time);
    if (time > SECOND)
        program_forget_ended(namer->naming.program, time - SECOND);
}

void namer_finish(struct namer *namer, uint64_t end) {
    if (namer->intervals)
        intervals_pause(namer->intervals, true, end);
    naming_settle(&namer->naming, UINT64_MAX);
}
