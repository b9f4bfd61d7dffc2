// What rehearsals of a loop say about its instruction's address.
#pragma once

#include "isa/rehearsal.h"

#define NODE_REACH 4096 // bytes, within which two accesses may be to one node

// Two rehearsals that differ only in what they made up.
struct trial {
    const struct turn *turn;
    struct rehearsal takes[2];
};

void run_trial(struct stage *stage, struct trial *trial);
const struct traced *own_address(const struct trial *trial, unsigned turn);

// Never PATTERN_CHASE, which the next one tells from a trial without a state.
struct isa_motion motion_of(const struct trial *trial);
bool follows_links(const struct trial *trial);
// The distance between the next two addresses; 0 where it is not known, or the chain ends there.
uint64_t next_hop(const struct trial *trial);
uint64_t turns_left(const struct trial *trial, unsigned branches); // 0 where it is not known
void list_neighbours(const struct trial *trial, uint64_t reach, struct isa_neighbours *neighbours);

enum ending {
    GOES_ON,
    ENDS_SOON,
    ENDS_UNKNOWN, // it hangs on data that was made up
};

// Whether an evenly stepping loop is about to leave by one of `exits`, a bit for each branch.
enum ending ending_of(const struct trial *trial, unsigned exits);
