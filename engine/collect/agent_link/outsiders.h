// Finds the command's processes that run without the agent, so that mobj can say which and why.
// They cannot tell, so a thread looks through /proc now and then. It may miss a very short one.
#pragma once

#include "base/array.h"

#include <stdbool.h>
#include <sys/types.h>

struct outsider_search {
    uint32_t first_pid;
    bool follow;
    uid_t user;
    int segment;
    size_t segment_size;
};

struct outsiders;

struct outsiders *outsiders_watch(struct outsider_search search);
// For a process that had the agent and has turned it off. Any thread may call it.
void outsiders_add(struct outsiders *outsiders, const char *name, const char *reason);
// Ends the watch, and answers agent_link_outsiders.
char *outsiders_describe(struct outsiders *outsiders, bool *ran_alone);
void outsiders_destroy(struct outsiders *outsiders); // accepts NULL
