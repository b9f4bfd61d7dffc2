// Reads the heap log's chunks in place, and merges them into one sequence by time.
//
// Not every entry has a stamp. Those without one lie between their neighbouring stamps, and between
// the last look at which they were absent and the first at which they were there.
#pragma once

#include "agent/protocol.h"
#include "collect/agent_link/block_table.h"

// Entries of one thread that share a span.
struct log_run {
    uint32_t pid;
    struct span when;
    const volatile uint64_t *words, *end; // the program can still change them
};

struct log_entry {
    enum log_operation operation;
    uint64_t value, size;
    uint64_t chain[CHAIN_LIMIT];
    size_t chain_length;
};

// Takes the first entry off a run.
static inline bool log_run_next(struct log_run *run, struct log_entry *entry) {
    if (run->words == run->end)
        return false;
    uint64_t word = *run->words;
    size_t extra = log_extra_of(word);
    if (extra >= (size_t)(run->end - run->words) || extra > 1 + CHAIN_LIMIT)
        return false;
    entry->operation = log_operation_of(word);
    entry->value = word & LOG_VALUE_MASK;
    entry->size = extra ? run->words[1] : 0;
    entry->chain_length = extra ? extra - 1 : 0;
    for (size_t i = 0; i < entry->chain_length; i++)
        entry->chain[i] = run->words[2 + i];
    run->words += 1 + extra;
    return true;
}

// Takes the first entry off a run if it frees this block.
static inline bool log_run_take_free(struct log_run *run, uint64_t start) {
    bool frees = run->words != run->end && *run->words == log_word(LOG_FREE, start, 0);
    run->words += frees;
    return frees;
}

typedef void log_run_visitor(void *context, struct log_run run);

struct log_merge;

struct log_merge *log_merge_create(struct heap_log *log, uint64_t epoch);
void log_merge_destroy(struct log_merge *merge);

// Takes in what has been published since the last look.
void log_merge_look(struct log_merge *merge);
uint64_t log_merge_looked_at(const struct log_merge *merge);
// How many full chunks await replay.
size_t log_merge_backlog(const struct log_merge *merge);
// How many chunks threads were still writing at the last look.
size_t log_merge_open_chunks(const struct log_merge *merge);
// Uses up the runs that were certainly written by `time`, oldest first, stopping early once the
// backlog is below `backlog`.
void log_merge_replay(struct log_merge *merge, uint64_t time, size_t backlog,
                      log_run_visitor *visit, void *context);
// Shows, without using them up, a process's remaining runs that may have been written by `time`.
void log_merge_peek(const struct log_merge *merge, uint32_t pid, uint64_t time,
                    log_run_visitor *visit, void *context);
