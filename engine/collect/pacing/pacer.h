// Turns a recording's sources on and off and sets their periods: as the user pauses, and as the
// budget allows. It knows what each record stands for. One thread, the drain's, counts and reviews;
// any may pause.
#pragma once

#include "base/text.h"
#include "collect/budget.h"
#include "collect/queues/runs.h"
#include "collect/sources/sampler.h"

struct pacer;

// Both are borrowed. Adds a spender for each source that is paced, and takes the clock's cost out
// of the budget's fraction.
struct pacer *pacer_create(struct sampler *sampler, struct budget *budget);
void pacer_destroy(struct pacer *pacer); // accepts NULL

// The first call enables what no exec will.
void pacer_pause(struct pacer *pacer, bool paused);

// For every record, of whichever process, since each has cost its time. `is_own`: the program's.
void pacer_count(struct pacer *pacer, const struct source *source, uint64_t time, bool is_own);
// What a sample of the program stands for; 0 to drop it.
uint64_t pacer_weigh(struct pacer *pacer, const struct source *source,
                     const struct perf_record *record);
void pacer_saw_fork(struct pacer *pacer, uint32_t parent_tid);
void pacer_saw_exit(struct pacer *pacer, uint32_t tid);
// How many CPUs were busy lately, by the clock's samples.
double pacer_busy_cpus(const struct pacer *pacer);
// By how much everything is thinned to keep the recording's real cost within --overhead.
uint64_t pacer_thinning(const struct pacer *pacer);
// Call it after each pass over the rings and each review of the budget. Appends ENTRY_STORM and
// ENTRY_SWITCH_WINDOW as the pace of switches changes, and ENTRY_CLOCK_WINDOW.
void pacer_review(struct pacer *pacer, uint64_t now, struct run *notices);

// These are for when the drain has ended.
// An estimate, in ns, of what the sources took from the threads that they sampled.
uint64_t pacer_program_cost(const struct pacer *pacer);
uint64_t pacer_exits(const struct pacer *pacer); // of the program's threads
void pacer_list_thinned(const struct pacer *pacer, struct text *names);
