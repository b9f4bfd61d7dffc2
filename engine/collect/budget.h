// The one budget for what a recording may cost, in the program and in the recorder together. Each
// source of cost is a spender, with a share of the budget that it may use. When the spenders
// together want more than there is, all their shares shrink alike. Costs are estimates, in ns of
// CPU time. Any thread may spend; one reviews.
#pragma once

#include <stdatomic.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    BUDGET_SPENDER_LIMIT = 32
};

struct spender {
    const char *name;
    double share;        // of the budget, at most
    uint64_t most_saved; // ns that it may put by for a burst, and starts with
    _Atomic int64_t left;
    _Atomic uint64_t spent;
    atomic_bool is_short; // it wants more than it gets
    // What it sets on a thread slows each switch of that thread, so it is barred while they abound.
    bool slows_switches;
    atomic_bool is_barred;

    // For the thread that reviews, in CPUs.
    double grant, spending;
    uint64_t spent_before;
};

struct budget {
    double fraction;    // of the program's CPU time
    double switch_rate; // for each ns of that time, lately
    struct spender spenders[BUDGET_SPENDER_LIMIT];
    size_t count;
    uint64_t reviewed_at;
};

// Call it before any thread spends. The spender is the budget's.
struct spender *budget_add(struct budget *budget, const char *name, double share,
                           uint64_t most_saved);
// Hands out the time since the last review, for a program that keeps so many CPUs busy. A recorder
// that has fallen behind gives a `divisor` above 1.
void budget_review(struct budget *budget, uint64_t now, double busy_cpus, uint64_t divisor);

// For what has been done already. It may leave the spender in debt.
void spender_charge(struct spender *spender, uint64_t cost);
// Charges for what is about to be done, unless the spender cannot afford it.
bool spender_take(struct spender *spender, uint64_t cost);
