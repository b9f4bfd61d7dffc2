// Tells a signal that was sent to mobj's whole process group, and so to the command too, from one
// that was sent to mobj alone. Nothing in a signal says which, so an idle child keeps those it
// gets.
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct witness { // a zeroed one has no child, and has seen nothing
    pid_t pid;
    int socket;
};

// Call it while mobj has one thread.
void witness_start(struct witness *witness);
// Whether it got the signal since it was last asked about it.
bool witness_saw(const struct witness *witness, int signal);
void witness_deinit(struct witness *witness);
