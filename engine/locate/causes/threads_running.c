#include "locate/causes/threads_running.h"

#define SLOT_LENGTH (250 * MICROSECOND)
#define LONGEST_PERIOD (50 * MILLISECOND) // of a longer one, only the end is looked at

enum {
    SLOT_COUNT = 16384
};

void threads_running_deinit(struct threads_running *running) {
    ARRAY_FREE(&running->held);
    free(TAKE(running->slots));
}

struct period {
    uint64_t start, end;
};

static struct period period_of(const struct event *sample) {
    uint64_t end = sample->values[COLUMN_TSTAMP];
    uint64_t length = min_u64(event_get(sample, COLUMN_PERIOD, 1), LONGEST_PERIOD);
    return (struct period){end - min_u64(length, end), end};
}

static uint64_t overlap(struct period period, uint64_t index) {
    uint64_t start = index * SLOT_LENGTH;
    return min_u64(period.end - start, SLOT_LENGTH) - (max_u64(period.start, start) - start);
}

void threads_running_hold(struct threads_running *running, const struct event *sample) {
    if (!running->slots)
        running->slots = allocate(SLOT_COUNT, sizeof *running->slots);
    ARRAY_PUSH(&running->held, *sample);
    struct period period = period_of(sample);
    for (uint64_t index = period.start / SLOT_LENGTH; index <= period.end / SLOT_LENGTH; index++) {
        struct busy_slot *slot = &running->slots[index % SLOT_COUNT];
        if (slot->index != index)
            *slot = (struct busy_slot){index};
        slot->cpu_time += overlap(period, index);
    }
}

static uint64_t count_threads(const struct threads_running *running, struct period period) {
    uint64_t busy = 0, whole = (period.end - period.start) * SLOT_LENGTH;
    for (uint64_t index = period.start / SLOT_LENGTH; index <= period.end / SLOT_LENGTH; index++) {
        const struct busy_slot *slot = &running->slots[index % SLOT_COUNT];
        busy += slot->index == index ? slot->cpu_time * overlap(period, index) : 0;
    }
    return whole ? max_u64((busy + whole / 2) / whole, 1) : 1;
}

struct error *threads_running_write(struct threads_running *running, uint64_t before,
                                    struct writer *writer) {
    struct error *error = NULL;
    size_t kept = 0;
    ARRAY_EACH(sample, &running->held) {
        if (sample->values[COLUMN_TSTAMP] > before) {
            running->held.items[kept++] = *sample;
        } else if (!error) {
            event_set(sample, COLUMN_THREADS_RUNNING, count_threads(running, period_of(sample)));
            error = writer_add(writer, sample);
        }
    }
    running->held.count = kept;
    return error;
}
