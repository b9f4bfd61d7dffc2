#include "collect/agent_link/log_merge.h"

#include "collect/agent_link/liveness.h"

#define OWNER_CHECK_INTERVAL (250 * MILLISECOND)

struct sighting {
    uint32_t end; // the words up to here, since the last sighting, appeared within `when`
    struct span when;
};

struct chunk_cursor {
    uint32_t position, sighting;
    uint64_t stamp;
    bool at_stamp; // the next entry is the one that `stamp` is for
};

struct chunk_reader {
    uint64_t owner, sequence;
    uint32_t seen;
    bool sealed, queued;
    ARRAY(struct sighting) sightings;
    struct chunk_cursor cursor; // after `run`
    struct log_run run;         // while queued
};

struct log_merge {
    struct heap_log *log;
    uint64_t epoch, looked_at, next_owner_check;
    size_t backlog, open_chunks, queued;
    struct chunk_reader *queue[CHUNK_COUNT]; // a binary heap, by the end of each one's run
    struct chunk_reader readers[CHUNK_COUNT];
};

struct log_merge *log_merge_create(struct heap_log *log, uint64_t epoch) {
    struct log_merge *merge = NEW(struct log_merge);
    merge->log = log;
    merge->epoch = merge->looked_at = epoch;
    return merge;
}

void log_merge_destroy(struct log_merge *merge) {
    for (size_t i = 0; i < CHUNK_COUNT; i++)
        ARRAY_FREE(&merge->readers[i].sightings);
    free(merge);
}

uint64_t log_merge_looked_at(const struct log_merge *merge) {
    return merge->looked_at;
}

size_t log_merge_backlog(const struct log_merge *merge) {
    return merge->backlog;
}

size_t log_merge_open_chunks(const struct log_merge *merge) {
    return merge->open_chunks;
}

static uint64_t time_of_stamp(const struct log_merge *merge, uint64_t word) {
    return merge->epoch + (word & LOG_VALUE_MASK);
}

static bool read_run(const struct log_merge *merge, const struct chunk_reader *reader,
                     struct chunk_cursor *cursor, struct log_run *run) {
    const volatile uint64_t *words = merge->log->chunks[reader - merge->readers].words;
    uint32_t position = cursor->position;
    for (; position < reader->seen && log_operation_of(words[position]) == LOG_STAMP; position++) {
        cursor->stamp = time_of_stamp(merge, words[position]);
        cursor->at_stamp = true;
    }
    cursor->position = position;
    if (position == reader->seen)
        return false;
    while (reader->sightings.items[cursor->sighting].end <= position)
        cursor->sighting++;
    const struct sighting *sighting = &reader->sightings.items[cursor->sighting];
    for (uint32_t ahead = 64; ahead < 128 && !cursor->at_stamp; ahead += 8)
        __builtin_prefetch((const void *)(words + position + ahead)); // another core wrote them
    do
        position += 1 + log_extra_of(words[position]);
    while (!cursor->at_stamp && position < sighting->end &&
           log_operation_of(words[position]) != LOG_STAMP);

    struct span when = sighting->when;
    if (cursor->at_stamp)
        when.earliest = when.latest = min_u64(cursor->stamp, when.latest);
    else if (position < sighting->end)
        when.latest = min_u64(time_of_stamp(merge, words[position]), when.latest);
    if (when.earliest < cursor->stamp || when.earliest > when.latest)
        when.earliest = min_u64(cursor->stamp, when.latest);
    position = min_u64(position, sighting->end);
    *run = (struct log_run){reader->owner >> 32, when, words + cursor->position, words + position};
    cursor->position = position;
    cursor->at_stamp = false;
    return true;
}

static bool comes_before(const struct chunk_reader *left, const struct chunk_reader *right) {
    return left->run.when.latest != right->run.when.latest
               ? left->run.when.latest < right->run.when.latest
               : left->sequence < right->sequence;
}

static void enqueue(struct log_merge *merge, struct chunk_reader *reader) {
    size_t place = merge->queued++;
    for (; place && comes_before(reader, merge->queue[(place - 1) / 2]); place = (place - 1) / 2)
        merge->queue[place] = merge->queue[(place - 1) / 2];
    merge->queue[place] = reader;
    reader->queued = true;
}

static void replace_first(struct log_merge *merge, struct chunk_reader *reader) {
    size_t place = 0;
    for (size_t child; (child = 2 * place + 1) < merge->queued; place = child) {
        if (child + 1 < merge->queued && comes_before(merge->queue[child + 1], merge->queue[child]))
            child++;
        if (!comes_before(merge->queue[child], reader))
            break;
        merge->queue[place] = merge->queue[child];
    }
    merge->queue[place] = reader;
}

// For a reader that has used up all that it has seen.
static void settle(struct log_merge *merge, struct chunk_reader *reader) {
    reader->queued = false;
    reader->sightings.count = reader->cursor.sighting = 0;
    if (!reader->sealed)
        return;
    *reader = (struct chunk_reader){.sightings = reader->sightings};
    merge->backlog--;
    size_t index = reader - merge->readers;
    merge->log->chunks[index].count = 0;
    merge->log->chunks[index].sealed = false;
    merge->log->taken[index / 64] &= ~(UINT64_C(1) << index % 64);
}

static void look_at_chunk(struct log_merge *merge, size_t index, bool check_owner) {
    struct chunk_reader *reader = &merge->readers[index];
    const struct log_chunk *chunk = &merge->log->chunks[index];
    if (reader->sealed)
        return;
    // Before the count is read, so that the count is final when this is true.
    bool sealed = chunk->sealed || (check_owner && reader->seen && owner_is_gone(reader->owner));
    uint32_t count = min_u64(chunk->count, CHUNK_WORDS);
    if (count > reader->seen) {
        if (reader->seen == 0) {
            reader->owner = chunk->owner;
            reader->sequence = chunk->sequence;
        }
        ARRAY_PUSH(&reader->sightings,
                   (struct sighting){count, {merge->looked_at, monotonic_now()}});
        reader->seen = count;
    }
    reader->sealed = sealed;
    merge->backlog += sealed;
    merge->open_chunks += !sealed;
    if (reader->queued)
        return;
    if (read_run(merge, reader, &reader->cursor, &reader->run))
        enqueue(merge, reader);
    else
        settle(merge, reader);
}

void log_merge_look(struct log_merge *merge) {
    uint64_t now = monotonic_now();
    bool check_owners = now >= merge->next_owner_check;
    if (check_owners)
        merge->next_owner_check = now + OWNER_CHECK_INTERVAL;
    merge->open_chunks = 0;
    for (size_t i = 0; i < CHUNK_COUNT / 64; i++)
        for (uint64_t bits = merge->log->taken[i]; bits; bits &= bits - 1)
            look_at_chunk(merge, 64 * i + __builtin_ctzll(bits), check_owners);
    merge->looked_at = now;
}

void log_merge_replay(struct log_merge *merge, uint64_t time, size_t backlog,
                      log_run_visitor *visit, void *context) {
    // A later entry may follow one that has not been seen yet.
    time = min_u64(time, merge->looked_at);
    while (merge->queued && merge->backlog >= backlog && merge->queue[0]->run.when.latest <= time) {
        struct chunk_reader *reader = merge->queue[0];
        visit(context, reader->run);
        if (!read_run(merge, reader, &reader->cursor, &reader->run)) {
            settle(merge, reader);
            reader = merge->queue[--merge->queued];
        }
        replace_first(merge, reader);
    }
}

void log_merge_peek(const struct log_merge *merge, uint32_t pid, uint64_t time,
                    log_run_visitor *visit, void *context) {
    for (size_t i = 0; i < merge->queued; i++) {
        const struct chunk_reader *reader = merge->queue[i];
        struct chunk_cursor cursor = reader->cursor;
        struct log_run run = reader->run;
        for (bool more = run.pid == pid; more && run.when.earliest <= time;
             more = read_run(merge, reader, &cursor, &run))
            visit(context, run);
    }
}
