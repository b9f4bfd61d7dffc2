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
    // For how many like it blame is charged, where its holder is known as an owner and by a
    // wake-up; 0 for none. Wake-ups reach the others that an estimate stands for, and owners do
    // not.
    uint64_t weight, woken_weight;
    struct awaited awaited;
    uint32_t owner; // as its lock last named it
    bool is_preemption;
    bool borrows_stack; // from the thread's last interval of like length
};

struct clock_sample {
    uint64_t time;
    uint32_t stack;
};

struct wake_up {
    uint64_t time;
    uint32_t waker, stack;
    uint32_t weight;
    enum holder_seen seen;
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
// The event is a slice of it, from TSTAMP to `end`. It has no weights yet.
struct span span_of(const struct event *event, uint64_t began, uint64_t end);
// A later slice of the last span replaces that.
void history_add_span(struct history *history, uint64_t thread, enum event_kind kind,
                      struct span span);
void history_add_wake_up(struct history *history, const struct event *wake);
void history_drop_wake_up(struct history *history, const struct event *wake); // its waiter's last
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
