// Private to diagnose/: how the threads of an OpenMP program spent their time, region by region.
#pragma once

#include "diagnose/survey.h"

struct team_member {
    uint64_t thread; // THREAD_UID
    uint64_t work;
    uint64_t preempted; // in the whole run
    bool leads;
};

struct region {
    uint64_t function; // that the compiler made of it
    uint64_t fork;     // the stack of a call that begins it
    uint64_t length;   // the time in it of the threads that began it
    uint64_t busy;     // of all threads: working, or at a lock
    ARRAY(struct team_member) members;
    number_list waits; // the stacks at its barriers
};

struct critical_section {
    uint64_t function; // in which it lies
    uint64_t time;
    number_list stacks;
};

struct teams {
    ARRAY(struct region) regions;
    ARRAY(struct critical_section) sections;
    number_list idle_stacks;
    uint64_t spinning, asleep; // at barriers or idle
    uint64_t unplaced;         // the time of the other threads that no region with a fork has
    uint64_t time, preempted;  // of all the threads of teams
};

MUST_CHECK struct error *teams_read(const struct survey *survey, struct teams *teams);
void teams_deinit(struct teams *teams);
