#include "locate/causes/threads_running.h"

#define SLOT_LENGTH (250 * MICROSECOND)
#define LONGEST_PERIOD (50 * MILLISECOND) // of a longer one, only the end is looked at

enum {
    SLOT_COUNT = 16384,
    THREADS_LIMIT = 65536,
};

void threads_running_deinit(struct threads_running *running) {
    ARRAY_FREE(&running->held);
    map_deinit(&running->threads);
    free(TAKE(running->slots));
}

// A sample of estimated kernel time stands for time between the thread's earlier samples. What does
// not fit after the last of those goes to the next, so that no thread runs beside itself.
static struct period place_period(struct threads_running *running, const struct event *sample) {
    if (running->threads.count > THREADS_LIMIT)
        map_deinit(&running->threads);
    uint64_t thread = sample->values[COLUMN_THREAD], end = sample->values[COLUMN_TSTAMP];
    uint64_t length = min_u64(event_get(sample, COLUMN_PERIOD, 1), LONGEST_PERIOD);
    uint64_t *last_end = &map_insert(&running->threads, thread, 0, NULL)->number;
    if (end < *last_end) // it was held up, and its time is still free
        return (struct period){end - min_u64(length, end), end};
    uint64_t room = end - *last_end;
    *last_end = end;
    uint64_t *unplaced = &map_insert(&running->threads, thread, 1, NULL)->number;
    length = min_u64(length + *unplaced, LONGEST_PERIOD);
    *unplaced = length - min_u64(length, room);
    return (struct period){end - min_u64(length, room), end};
}

static uint64_t overlap(struct period period, uint64_t index) {
    uint64_t start = index * SLOT_LENGTH;
    return min_u64(period.end - start, SLOT_LENGTH) - (max_u64(period.start, start) - start);
}

void threads_running_hold(struct threads_running *running, const struct event *sample) {
    if (!running->slots)
        running->slots = allocate(SLOT_COUNT, sizeof *running->slots);
    struct period period = place_period(running, sample);
    ARRAY_PUSH(&running->held, (struct held_sample){period, *sample});
    for (uint64_t index = period.start / SLOT_LENGTH; index <= period.end / SLOT_LENGTH; index++) {
        struct busy_slot *slot = &running->slots[index % SLOT_COUNT];
        if (slot->index != index)
            *slot = (struct busy_slot){index};
        slot->cpu_time += overlap(period, index);
    }
}

static uint64_t count_threads(const struct threads_running *running, struct period period) {
    period.start = min_u64(period.start, period.end - min_u64(period.end, SLOT_LENGTH));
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
        if (sample->period.end > before) {
            running->held.items[kept++] = *sample;
        } else if (!error) {
            event_set(&sample->event, COLUMN_THREADS_RUNNING,
                      count_threads(running, sample->period));
            error = writer_add(writer, &sample->event);
        }
    }
    running->held.count = kept;
    return error;
}
