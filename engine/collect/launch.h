// Starts the profiled command as if mobj were not there. The child is held before its exec, so
// that events can be attached to it first.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "collect/witness.h"

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/resource.h>
#include <sys/types.h>

struct account {  // who runs the command and owns the experiment
    bool differs; // from the user that mobj runs as
    uid_t user;
    gid_t group;
};

// The user who called sudo, when mobj runs under it.
struct account account_behind_sudo(void);

// What the recorder changes in its own process, as it was before.
struct inheritance {
    sigset_t mask;
    struct sigaction on_child;
    struct rlimit descriptors;
};

// Adds the signals that mean nothing to mobj, and would end it.
void add_foreign_signals(sigset_t *signals);

// Saves that state, blocks `signals`, and raises the descriptor limit as far as it goes.
void inheritance_save(struct inheritance *saved, const sigset_t *signals);
void inheritance_restore(const struct inheritance *saved);

struct launch_options {
    char *const *command;
    char *const *environment; // NAME=VALUE entries to add; ends with NULL; may be NULL
    struct account account;
    const struct inheritance *inheritance;
};

struct launch { // a zeroed one has no child
    pid_t pid;
    const char *name;
    int gate;
    struct witness witness;
    bool is_held, has_ended;
    int status;                     // as a shell gives it
    int fatal_signal;               // or 0
    uint64_t cpu_time, kernel_time; // ns, with the descendants that it waited for
};

// Call it while mobj has one thread.
MUST_CHECK struct error *launch_hold(struct launch *launch, const struct launch_options *options);
// Returns once the exec has succeeded or failed.
MUST_CHECK struct error *launch_release(struct launch *launch);
// Whether the command has ended; with `wait`, it has.
bool launch_reap(struct launch *launch, bool wait);
// Whether a signal that mobj has just had was sent to the command as well. Ask about every one.
bool launch_shares_signal(const struct launch *launch, int signal);
// Ends a child that is still held. One that runs is left alone.
void launch_deinit(struct launch *launch);

// Closes mobj's copies of descriptors that the command has inherited, other than stderr, so that a
// pipe ends when the command closes it.
void leave_descriptors_to_command(const number_list *descriptors);
