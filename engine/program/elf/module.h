// A mapped file, shared by every address space that maps it, and all that was learned from it.
//
// A module reads only a file that is provably the one that was mapped, and reads each part when it
// is first needed. Without such a file, it has no image and its row's hint says why.
#pragma once

#include "base/map.h"
#include "program/attachments.h"
#include "program/elf/downloads.h"
#include "program/elf/symbols.h"
#include "program/program.h"

enum module_state {
    MODULE_UNTRIED,
    MODULE_OPEN,
    MODULE_MISSING,
    MODULE_FORBIDDEN,
    MODULE_DIFFERENT, // rebuilt or replaced
    MODULE_UNPROVEN,  // nothing was recorded to check it by
    MODULE_DAMAGED,
};

struct module {
    struct module_set *set;
    uint64_t serial, key;
    char *path;
    uint64_t device, inode, generation;
    char *recorded_build_id; // or NULL
    uint64_t mapped_date;    // or NO_NUMBER
    size_t users;            // mappings
    uint64_t last_used;
    bool is_agent;
    bool is_memory; // the "file" is only named or shared memory

    enum module_state state;
    uint64_t next_check; // by module_seems_intact
    char *root;          // under which the file was found, when that is a container's
    struct image *image, *debug_image;
    bool has_symbols, tried_debug_info;
    struct symbols symbols;
    struct dwarf_file *dwarf_file;
    struct debug_info *debug_info;
    const char *why_not_downloaded; // or NULL

    uint64_t row;
    struct map instructions; // address -> id in TABLE_INSTRUCTIONS
    struct map functions;    // DWARF entry and hash of the symbol -> id in TABLE_FUNCTIONS
    struct map sources;      // a name inside libdw -> id in TABLE_SOURCES
    struct map code;         // start and size of a function -> its bytes
    attachment_list attachments;
    number_list unarchived; // instructions named since program_archive
};

struct module_set {
    struct catalog *catalog;
    runtime_table runtimes;
    bool live, archiving;
    enum download_wait downloads;
    struct map current; // by key: the module that a new mapping of the file gets
    ARRAY(struct module *) all;
    struct map build_ids; // by hash of path
    uint64_t serials, clock;
    uint64_t closings; // what points into modules is stale once this changes
    size_t code_bytes; // held by all modules
};

void module_set_deinit(struct module_set *set);
void module_set_expect(struct module_set *set, const char *path, const uint8_t *build_id,
                       size_t size);
const char *module_set_expected(const struct module_set *set, const char *path); // or NULL
// Closes the modules that nothing maps, but for a few that were used last.
void module_set_trim(struct module_set *set);
void module_set_drop_code(struct module_set *set);

struct module *module_acquire(struct module_set *set, const struct mapping_report *report);
void module_retain(struct module *module); // both accept NULL
void module_release(struct module *module);
// For code that was mapped at `date`. Opens a live file at once, before it can be deleted.
void module_pin(struct module *module, uint32_t pid, const struct mapping_report *report,
                uint64_t date);

// Call it before reading anything new: it stops the use of a file that was overwritten.
bool module_is_intact(struct module *module);
// The same as of a moment ago, for the use of tables that are in memory already.
bool module_seems_intact(struct module *module);
// Each is NULL when it cannot be had.
const struct image *module_image(struct module *module);
const struct symbols *module_symbols(struct module *module);
struct debug_info *module_debug_info(struct module *module);
uint64_t module_row(struct module *module); // in TABLE_MODULES
