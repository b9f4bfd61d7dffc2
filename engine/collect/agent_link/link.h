// The recorder's end of the channel to the preloaded agent. The channel is shared memory with no
// name and no descriptor, so there is nothing to poll(2): drain it every 10 to 20 ms.
// See docs/agent.md.
//
// One thread may call agent_link_drain while another calls the heap functions and
// agent_link_traces_futex. Times are monotonic_now's unless said otherwise.
#pragma once

#include "agent/message.h"
#include "base/array.h"
#include "base/error.h"

#include <sys/types.h>

enum sync_mode {
    SYNC_OFF,
    SYNC_CALIBRATE, // waits below a measured threshold are sampled, so that totals still hold
    SYNC_ALL,
    SYNC_THRESHOLD, // waits below `sync_threshold` are left out
};

struct agent_options {
    uint64_t sample_period; // ns of CPU time for the signal source; 0 when perf events sample
    bool heap;
    enum sync_mode sync;
    uint64_t sync_threshold; // ns
    bool follow;             // false: only the process given to agent_link_begin
    bool paused;
    uid_t user; // the effective user that the program will run as
};

struct agent_link;

// Fails when the agent's library cannot be found, or read by `user`.
MUST_CHECK struct error *agent_link_create(const struct agent_options *options,
                                           struct agent_link **created);
// Agents that are still running fall silent. Accepts NULL.
void agent_link_destroy(struct agent_link *link);
DEFINE_CLEANUP(agent_link)

// Fails, saying why, when the agent cannot be preloaded into a command: it is static, setuid or of
// another architecture. Looks in PATH and follows "#!". A command that is missing passes.
MUST_CHECK struct error *agent_check_command(const char *command, uid_t user);

// Appends "NAME=VALUE" entries that add to or replace those of this process's environment.
void agent_link_environment(const struct agent_link *link, string_list *entries);

// Call it after fork and before the child execs. Waits are cut into slices at multiples of
// AGENT_SLICE after `origin`, the time that is TSTAMP 0.
void agent_link_begin(struct agent_link *link, uint32_t pid, uint64_t origin);
// Stops or resumes samples and waits. The heap is followed all the while. Async-signal-safe.
void agent_link_pause(struct agent_link *link, bool paused);

// The message is checked, and is valid for the call.
typedef void agent_sink(void *context, const struct agent_message *message);

// Hands over what has arrived, by rising time within one call, with the slices so far of waits
// that still go on. Never blocks. Pass `last` at the end, to get those up to the present.
void agent_link_drain(struct agent_link *link, bool last, agent_sink *sink, void *context);

// While the recorder is behind: keeps about one in so many waits, and weights them. For the
// thread that drains.
void agent_link_thin(struct agent_link *link, uint64_t one_in);

// Whether a futex belongs to a lock whose waits the agent reports, those in progress and those
// below the threshold included. A sleep on it must not get FLAG_WAIT.
bool agent_link_traces_futex(const struct agent_link *link, uint32_t pid, uint64_t address);

#define AGENT_CHAIN_LIMIT 12

struct agent_block {
    uint64_t start, size, serial;
    uint64_t chain[AGENT_CHAIN_LIMIT]; // return addresses, from the allocator's caller outwards
    size_t chain_length;
};

// The heap block that was live at an address and time. Ask in order of time, and soon: a question
// that comes late finds only blocks that have lived on since.
bool agent_link_find_block(struct agent_link *link, uint32_t pid, uint64_t address, uint64_t time,
                           struct agent_block *block);

// Should answer with space_is_allocator_wrapper, and true for a process that it does not know.
typedef bool agent_wrapper_test(void *context, uint32_t pid, uint64_t return_address);

// Call it after each batch of events, with the time up to which all have been handled. It asks
// about busy allocation sites, so that the agent can stop unwinding at them.
void agent_link_advance_heap(struct agent_link *link, uint64_t time, agent_wrapper_test *is_wrapper,
                             void *context);

struct agent_totals {
    uint64_t images; // program images that loaded the agent; with 0, nothing was traced
    uint64_t samples, lost_samples;
    // CPU time, in ns, that samples stand for and that passed while paused. The real rate is
    // samples / sampled_time; the rest of the processes' CPU time (wait4) was missed.
    uint64_t sampled_time, paused_time;
    uint64_t threads_without_timer; // for lack of a timer, or of room for a signal stack
    uint64_t waits, lost_waits;
    uint64_t sync_threshold; // ns, as calibrated or given
    uint64_t heap_gaps;      // times that a process's blocks were forgotten as the log overflowed
    uint64_t heap_delay;     // ns for which threads were held up by a full log
    uint64_t damaged;        // messages dropped because the program overwrote the channel
};

// For the thread that drains, or once that has ended.
struct agent_totals agent_link_totals(const struct agent_link *link);

// At the end: the processes that ran without the agent, as "gzip, which is setuid; ...", or NULL.
// The caller frees it. `ran_alone` is whether those with it used next to no CPU time beside them.
char *agent_link_outsiders(struct agent_link *link, bool *ran_alone);
