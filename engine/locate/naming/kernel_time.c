#include "locate/naming/kernel_time.h"

#include "base/array.h"
#include "base/clock.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    // Older time is left unsampled, since one sample cannot say what the thread did so long before.
    MOST_PERIODS_OWED = 100,
    DEAREST_FAULT = 4, // times the measured cost
    TRIAL_PAGES = 64,
    TRIALS = 3,
};

struct thread_time {
    uint64_t running_since; // 0 while it is off the CPU
    int64_t unsampled;      // ns on the CPU that nothing stands for yet
    uint64_t in_faults;     // the part of that which faults account for
    uint64_t period;        // of its last sample
};

static uint64_t measure_fault_cost(void) {
    size_t page = (size_t)getpagesize(), size = TRIAL_PAGES * page;
    char *pages = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED)
        return 0;
    uint64_t least = UINT64_MAX;
    for (int trial = 0; trial < TRIALS; trial++) {
        uint64_t began = monotonic_now();
        for (size_t at = 0; at < size; at += page)
            ((volatile char *)pages)[at] = 1;
        least = min_u64(least, monotonic_now() - began);
        madvise(pages, size, MADV_DONTNEED);
    }
    munmap(pages, size);
    return least / TRIAL_PAGES;
}

void kernel_time_init(struct kernel_time *estimate) {
    *estimate = (struct kernel_time){
        .fault_cost = max_u64(measure_fault_cost(), 1), .switch_weight = 1, .clock_weight = 1};
}

void kernel_time_deinit(struct kernel_time *estimate) {
    map_free_pointers(&estimate->threads);
}

static struct thread_time *thread_of(struct kernel_time *estimate, uint32_t tid) {
    struct map_entry *entry = map_insert(&estimate->threads, tid, 0, NULL);
    return entry->pointer = entry->pointer ?: NEW(struct thread_time);
}

// Brings a thread up to a time at which it runs.
static void run_until(const struct kernel_time *estimate, struct thread_time *thread,
                      uint64_t time) {
    uint64_t weight = estimate->switch_weight * estimate->clock_weight;
    if (thread->running_since && time > thread->running_since)
        thread->unsampled += (int64_t)(weight * (time - thread->running_since));
    thread->running_since = estimate->switch_weight ? time : 0;
}

static void bring_up_to(struct kernel_time *estimate, uint64_t time) {
    for (struct map_entry *entry = NULL; (entry = map_next(&estimate->threads, entry));) {
        struct thread_time *thread = entry->pointer;
        if (thread->running_since)
            run_until(estimate, thread, time);
    }
}

// From here on, it is not known who runs. With a `time` of 0, nor until here.
static void lose_track(struct kernel_time *estimate, uint64_t time) {
    for (struct map_entry *entry = NULL; (entry = map_next(&estimate->threads, entry));) {
        struct thread_time *thread = entry->pointer;
        run_until(estimate, thread, time);
        thread->running_since = 0;
    }
}

static void take_switch(struct kernel_time *estimate, const struct context_switch *change,
                        uint64_t time) {
    struct thread_time *thread = thread_of(estimate, change->tid);
    if (change->is_out)
        run_until(estimate, thread, time);
    thread->running_since = change->is_out ? 0 : time;
}

static void take_task(struct kernel_time *estimate, const struct task_change *change) {
    if (change->kind == TASK_EXIT || change->kind == TASK_FORK) {
        free(thread_of(estimate, change->tid));
        map_remove(&estimate->threads, change->tid, 0);
    }
}

void kernel_time_follow(struct kernel_time *estimate, enum entry_kind kind, uint64_t time,
                        const void *payload) {
    if (!estimate->fault_cost)
        return;
    if (kind == ENTRY_SWITCH) {
        take_switch(estimate, payload, time);
    } else if (kind == ENTRY_TASK) {
        take_task(estimate, payload);
    } else if (kind == ENTRY_SWITCH_WINDOW) {
        lose_track(estimate, time);
        estimate->switch_weight = *(const uint64_t *)payload;
    } else if (kind == ENTRY_CLOCK_WINDOW) {
        bring_up_to(estimate, time);
        estimate->clock_weight = *(const uint64_t *)payload;
    } else if (kind == ENTRY_LOST || kind == ENTRY_PAUSE || kind == ENTRY_THROTTLED) {
        lose_track(estimate, 0);
    }
}

static uint64_t period_of(const struct thread_time *thread) {
    return thread->period ?: MILLISECOND;
}

// A period of it may only be waiting for its tick.
static uint64_t owed_by(struct thread_time *thread) {
    int64_t period = (int64_t)period_of(thread);
    if (thread->unsampled > MOST_PERIODS_OWED * period)
        thread->unsampled = MOST_PERIODS_OWED * period;
    return thread->unsampled > period ? (uint64_t)(thread->unsampled - period) : 0;
}

uint64_t kernel_time_at_sample(struct kernel_time *estimate, const struct sighting *sample,
                               bool is_at_return) {
    if (!estimate->fault_cost)
        return 0;
    struct thread_time *thread = thread_of(estimate, sample->tid);
    thread->period = event_get(&sample->event, COLUMN_PERIOD, 0);
    if (thread->running_since)
        thread->unsampled -= (int64_t)(estimate->switch_weight * thread->period);
    run_until(estimate, thread, sample->time);
    uint64_t owed = owed_by(thread);
    uint64_t charged = is_at_return ? owed - min_u64(owed, thread->in_faults) : 0;
    thread->unsampled -= (int64_t)charged;
    return charged;
}

uint64_t kernel_time_at_fault(struct kernel_time *estimate, const struct sighting *fault) {
    if (!estimate->fault_cost)
        return 0;
    struct thread_time *thread = thread_of(estimate, fault->tid);
    run_until(estimate, thread, fault->time);
    thread->in_faults += estimate->fault_cost * event_get(&fault->event, COLUMN_PERIOD, 1);
    if (thread->in_faults < period_of(thread))
        return 0;
    // Faults may cost more than the measured ones did. They get what no call has taken for long.
    uint64_t owed = owed_by(thread), kept = MOST_PERIODS_OWED / 2 * period_of(thread);
    uint64_t unclaimed = min_u64(owed - min_u64(owed, kept), DEAREST_FAULT * thread->in_faults);
    uint64_t charged = max_u64(min_u64(thread->in_faults, owed), unclaimed);
    thread->in_faults = 0;
    thread->unsampled -= (int64_t)charged;
    return charged;
}
