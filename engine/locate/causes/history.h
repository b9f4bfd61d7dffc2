// What each thread did lately, and who woke it: all that blame needs to look back on. Threads and
// stacks are ids in the catalog, and 0 is none. Times are TSTAMPs.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "store/event.h"

// What a wait is for: the columns that its wake-up and its blame take over.
struct awaited {
    uint64_t address; // or 0
    uint32_t space, mapping, datum, block;
    uint32_t stack;
    uint32_t kind; // an enum wait_kind, or WAIT_KIND_COUNT
};

struct awaited awaited_of(const struct event *event);
void awaited_stamp(const struct awaited *awaited, struct event *event);

struct span { // a sleep, a preemption or a traced call, with its slices joined
    uint64_t start, end;
    uint64_t charged_to;
    uint64_t weight; // how many like it this one stands for
    struct awaited awaited;
    uint32_t owner; // as its lock last named it
    bool is_preemption;
    bool is_chargeable; // its time is to be blamed on someone
};

struct clock_sample {
    uint64_t time;
    uint32_t stack;
};

struct wake_up {
    uint64_t time;
    uint32_t waker, stack;
    uint64_t weight;
};

// Each is in order of time.
typedef ARRAY(struct span) span_list;
typedef ARRAY(struct wake_up) wake_up_list;

struct thread_history {
    uint32_t thread;
    ARRAY(struct clock_sample) samples;
    span_list off_cpu, calls;
    wake_up_list woken;
};

struct history {
    struct map threads;  // id -> struct thread_history
    struct map releases; // (space, address) -> wake_up_list; only those that stand for themselves
    uint64_t sample_period;
};

void history_deinit(struct history *history);

void history_add_sample(struct history *history, const struct event *sample);
// The event is a slice of it, from TSTAMP to `end`.
void history_add_span(struct history *history, const struct event *event, uint64_t began,
                      uint64_t end, bool is_chargeable);
void history_add_wake_up(struct history *history, const struct event *wake);
void history_add_release(struct history *history, const struct event *wake);
// Returns how many items are left.
size_t history_forget_before(struct history *history, uint64_t time);

// These return NULL where there is none.
struct thread_history *history_of_thread(const struct history *history, uint64_t thread);
const wake_up_list *history_of_lock(const struct history *history, const struct awaited *awaited);
const struct span *span_at(const span_list *spans, uint64_t time);
// Of those from `from` to `to`, both included. They accept a NULL list.
const struct wake_up *first_wake_up(const wake_up_list *list, uint64_t from, uint64_t to);
const struct wake_up *last_wake_up(const wake_up_list *list, uint64_t from, uint64_t to);
