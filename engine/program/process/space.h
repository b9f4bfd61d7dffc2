// Address spaces and their mappings: the insides of program.h, for program/ and runtimes/ alone.
#pragma once

#include "base/array.h"
#include "base/map.h"
#include "program/elf/module.h"
#include "program/process/architecture.h"
#include "program/program.h"

enum {
    PAGE_BYTES = 4096 // the smallest
};

enum mapping_kind {
    MAPPING_ANONYMOUS,
    MAPPING_HEAP,
    MAPPING_STACK, // the first thread's
    MAPPING_FILE,  // or anything else with a name, such as [vdso]
};

struct mapping {
    uint64_t start, end, offset;
    struct module *module; // of a MAPPING_FILE; counted among the module's users
    enum mapping_kind kind;
    bool executable, shared;
    bool holds_stack; // some thread's stack pointer was seen in it
    bool has_bias;
    uint64_t bias;        // mapping_bias(), which every frame needs
    uint64_t row, region; // catalog ids, once an event needs them
};

struct space {
    struct program *program;
    uint64_t id, started, ended;
    uint32_t pid;
    ARRAY(struct mapping) mappings; // in order, never overlapping
    size_t last_code;               // where in them code was last found; only a guess
    uint64_t next_refresh;          // the monotonic time before which /proc is not read again
    uint64_t heap_start;            // from /proc; 0 until asked for
    uint64_t code_changes;          // counts the executable file mappings that came or went
    ARRAY(const struct runtime *) runtimes; // those that run in it, then NULL
    uint64_t runtimes_age;                  // the `code_changes` when they were asked
    attachment_list attachments;
};

struct program {
    struct catalog *catalog;
    bool live;
    const struct architecture *architecture; // NULL for one that cannot be unwound
    struct map processes;                    // by pid
    struct map threads, threads_by_tid;      // the first by pid and tid
    ARRAY(struct process *) all_processes;
    ARRAY(struct space *) replaced_spaces;
    struct module_set modules;
    struct space kernel_space;
    attachment_list attachments;
    uint64_t cut_off_instruction;
    uint64_t archived_sources; // the last id that program_archive has dealt with
    ARRAY(uint8_t) code_copy;  // what space_code last read from a live process
};

struct space *space_create(struct program *program, uint64_t process, uint32_t pid,
                           const char *name, uint64_t time);
void space_destroy(struct space *space);
void space_drop_mappings(struct space *space);
void space_copy_mappings(struct space *space, const struct space *original);
void space_map(struct space *space, const struct mapping_report *report, uint64_t time);
// Reads mappings from /proc: the one that holds `address`, and those that fill gaps.
bool space_load(struct space *space, uint64_t address);
bool space_is_running(const struct space *space);
runtime_table space_runtimes(struct space *space); // valid until its mappings change

// A mapping moves at the next change to its space, which the last two may make.
size_t space_position(const struct space *space, uint64_t address); // first that ends after it
struct mapping *space_find(const struct space *space, uint64_t address);
struct mapping *space_find_or_refresh(struct space *space, uint64_t address);
struct mapping *space_find_code(struct space *space, uint64_t address);
// The code of the module whose segments hold an address, or NULL. `mapping` holds the address, or
// is NULL where the source does not report data mappings.
const struct mapping *space_find_owner(const struct space *space, const struct mapping *mapping,
                                       uint64_t address);

// What to take from an address in an executable file mapping to get the module's own address: the
// load bias, or, where the file cannot be trusted, what leaves the offset in the file.
uint64_t mapping_bias(const struct mapping *mapping);
// Whether the code was made at run time rather than loaded from a file.
bool mapping_is_generated(const struct mapping *mapping);

// The date of a TSTAMP in ns since 1970, never too early, or NO_NUMBER.
uint64_t program_date(const struct program *program, uint64_t time);
