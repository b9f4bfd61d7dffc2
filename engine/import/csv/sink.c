#include "import/csv/sink.h"

#include <inttypes.h>
#include <pthread.h>

enum {
    BATCH_WORDS = 1 << 20,
    ROW_WORDS_LIMIT = 2 + FIELD_COUNT,
};

// Each row is its line, a bit for each known field, and the values of those.
struct row_batch {
    uint64_t *words;
    size_t count;
};

struct csv_sink {
    const char *source_name;
    struct csv_events *events;
    struct writer *writer;
    struct import_summary *summary;
    struct row_batch storing;
    struct error *error;
    pthread_t thread;
    bool is_running;
    char apart[128]; // keeps what the reading thread writes off the other's cache lines
    struct row_batch filling;
};

static struct error *store_row(const struct csv_sink *sink, uint64_t line,
                               const struct field_values *values) {
    struct event event;
    const char *problem = csv_events_convert(sink->events, values, &event);
    if (problem)
        return error_new("%s: line %" PRIu64 ": %s", sink->source_name, line, problem);
    bool is_sample = kind_is(event.values[COLUMN_KIND], KINDS_SAMPLED);
    sink->summary->samples += is_sample;
    sink->summary->with_address += is_sample && event_has(&event, COLUMN_VADDR);
    return writer_add(sink->writer, &event);
}

static void *store_batch(void *context) {
    struct csv_sink *sink = context;
    const uint64_t *word = sink->storing.words, *end = word + sink->storing.count;
    struct field_values values = {0};
    while (word < end && !sink->error) {
        uint64_t line = *word++;
        values.known = *word++;
        for (uint64_t rest = values.known; rest; rest &= rest - 1)
            values.of[__builtin_ctzll(rest)] = *word++;
        sink->error = store_row(sink, line, &values);
    }
    return NULL;
}

static struct error *wait_for_batch(struct csv_sink *sink) {
    if (sink->is_running)
        pthread_join(sink->thread, NULL);
    sink->is_running = false;
    return TAKE(sink->error);
}

static struct error *hand_over(struct csv_sink *sink, bool to_other_thread) {
    struct error *error = wait_for_batch(sink);
    struct row_batch full = sink->filling;
    sink->filling = (struct row_batch){sink->storing.words, 0};
    sink->storing = full;
    TRY(error);
    sink->is_running = to_other_thread && !pthread_create(&sink->thread, NULL, store_batch, sink);
    if (!sink->is_running)
        store_batch(sink);
    return NULL;
}

struct csv_sink *csv_sink_create(const char *source_name, struct csv_events *events,
                                 struct writer *writer, struct import_summary *summary) {
    struct csv_sink *sink = NEW(struct csv_sink);
    *sink = (struct csv_sink){source_name, events, writer, summary};
    sink->storing.words = reallocate(NULL, BATCH_WORDS, sizeof(uint64_t));
    sink->filling.words = reallocate(NULL, BATCH_WORDS, sizeof(uint64_t));
    return sink;
}

void csv_sink_destroy(struct csv_sink *sink) {
    error_destroy(wait_for_batch(sink));
    free(sink->storing.words);
    free(sink->filling.words);
    free(sink);
}

struct error *csv_sink_add(struct csv_sink *sink, uint64_t line,
                           const struct field_values *values) {
    uint64_t *word = sink->filling.words + sink->filling.count;
    *word++ = line;
    *word++ = values->known;
    for (uint64_t rest = values->known; rest; rest &= rest - 1)
        *word++ = values->of[__builtin_ctzll(rest)];
    sink->filling.count = (size_t)(word - sink->filling.words);
    return sink->filling.count + ROW_WORDS_LIMIT > BATCH_WORDS ? hand_over(sink, true) : NULL;
}

struct error *csv_sink_flush(struct csv_sink *sink) {
    TRY(hand_over(sink, false));
    return wait_for_batch(sink);
}
