// Follows the profiled processes: their threads, address spaces and mappings.
//
// A source reports what it sees, in order of time, and gets catalog rows for its events. The same
// calls serve a live recording and an imported one. Nothing here fails: what cannot be read stays
// unnamed, and the module's row says why. For one thread at a time. Times are TSTAMPs.
#pragma once

#include "program/runtime.h"
#include "store/catalog.h"
#include "store/event.h"

#include <stddef.h>

#define NO_ID UINT32_MAX // a pid or tid that was not recorded; as a mapping's pid, the kernel

struct program_options {
    struct catalog *catalog; // borrowed
    // The processes run on this machine now, so /proc may be read. Otherwise a file is trusted
    // only when its build id, or its device and inode, are those that were recorded.
    bool live;
    const char *architecture; // as uname -m says it; NULL for this machine's
    runtime_table runtimes;   // required
    bool fetches_debug_files; // from DEBUGINFOD_URLS
};

struct program;
struct thread; // both belong to the program, and last until program_forget_ended drops them
struct space;

struct program *program_create(const struct program_options *options);
void program_destroy(struct program *program);
DEFINE_CLEANUP(program)

// For an import that learns these late; call them before the first sample.
void program_set_architecture(struct program *program, const char *architecture);
// The build id that a file had when it was recorded. "[kernel.kallsyms]" is the kernel.
void program_expect_build_id(struct program *program, const char *path, const uint8_t *build_id,
                             size_t size);

// A new thread, or, when `pid` is not `parent_pid`, a new process with a copy of its parent's
// mappings. An id that is in use starts afresh.
struct thread *program_fork(struct program *program, uint32_t parent_pid, uint32_t parent_tid,
                            uint32_t pid, uint32_t tid, uint64_t time);
// Gives the process a new, empty address space and a new name, and ends its other threads.
void program_exec(struct program *program, uint32_t pid, uint32_t tid, const char *name,
                  uint64_t time);
void program_rename(struct program *program, uint32_t pid, uint32_t tid, const char *name);
// The thread can still be found, for records that come late, until program_forget_ended.
void program_exit(struct program *program, uint32_t pid, uint32_t tid, uint64_t time);
// Gives back the memory of threads and address spaces that ended before `time`. Call it now and
// then, with a time a second or so behind the newest record, and keep no handle across the call.
void program_forget_ended(struct program *program, uint64_t time);
// Reads a running process's name, threads and mappings from /proc. False when it has gone.
bool program_load_process(struct program *program, uint32_t pid, uint64_t time);

// Never NULL: a thread that was not announced is added, from /proc when live.
struct thread *program_thread(struct program *program, uint32_t pid, uint32_t tid, uint64_t time);
struct thread *program_find_thread(const struct program *program, uint32_t tid); // or NULL
struct space *thread_space(const struct thread *thread); // never NULL; changes at exec
uint64_t thread_id(const struct thread *thread);         // in TABLE_THREADS
uint32_t thread_pid(const struct thread *thread);
uint32_t thread_tid(const struct thread *thread);
bool thread_has_ended(const struct thread *thread);
uint64_t space_id(const struct space *space); // in TABLE_SPACES
// Sets THREAD and SPACE.
void thread_stamp(const struct thread *thread, struct event *event);

// The thread pointer: FS base or TPIDR_EL0. Unless it was set, it is looked up in a live x86-64
// glibc process without stopping it. 0 when it cannot be had.
uint64_t thread_pointer(struct thread *thread);
void thread_set_pointer(struct thread *thread, uint64_t pointer);
// Says where the thread's stack lies. Otherwise it is learned from the stack pointers of samples.
void thread_set_stack(struct thread *thread, uint64_t low, uint64_t high);

struct mapping_report {
    uint64_t start, end, offset;
    uint64_t device, inode; // device as makedev() gives it; 0 and 0 when not recorded
    uint64_t generation;    // of the inode; 0 when not recorded
    bool executable, shared;
    const char *path;        // as the kernel says it: a file, //anon, [heap], [stack], [vdso]...
    const uint8_t *build_id; // may be NULL
    size_t build_id_size;
};

// Replaces whatever the range held.
void program_map(struct program *program, uint32_t pid, const struct mapping_report *report,
                 uint64_t time);

// Whether a mapping holds the address. A miss in a live process reads /proc again, at a bounded
// rate, since the kernel does not report mremap.
bool space_holds(struct space *space, uint64_t address);
bool space_has_code_at(const struct space *space, uint64_t address); // by what is known already
// Where `other` has the shared memory that `space` has at an address; 0 where it has not.
uint64_t space_shared_address(const struct space *space, uint64_t address,
                              const struct space *other);
// Whether the instruction at `pc` is the agent's, and the address in its data or its channel.
bool space_is_agents_access(const struct space *space, uint64_t pc, uint64_t address);
// Reads a live process's memory as it is now. False when not all of it could be read.
bool space_read(struct space *space, uint64_t address, void *bytes, size_t size);
