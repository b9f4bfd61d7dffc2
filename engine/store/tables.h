// The tables of the catalog (catalog.h), and a struct for the rows of each. schema.c says how they
// are stored. A table refers only to itself and to those above it.
#pragma once

#include <stdint.h>

#define NO_NUMBER UINT64_MAX // in a number that was not recorded

enum catalog_table {
    TABLE_FACTS,
    TABLE_CPUS,
    TABLE_CACHES,
    TABLE_COUNTERS,
    TABLE_PROCESSES,
    TABLE_SPACES,
    TABLE_THREADS,
    TABLE_MAPPINGS,
    TABLE_MODULES,
    TABLE_SOURCES,
    TABLE_LINES,
    TABLE_FUNCTIONS,
    TABLE_FRAMES,
    TABLE_INSTRUCTIONS,
    TABLE_STACKS,
    TABLE_TYPES,
    TABLE_MEMBERS,
    TABLE_FIELDS,
    TABLE_REGIONS,
    TABLE_VARIABLES,
    TABLE_SITES,
    TABLE_DATA,
    TABLE_BLOCKS,
    TABLE_SYSCALLS,
    TABLE_COUNT
};

// `experiment` is the file's EXPID. The reader fills it in; a producer leaves it 0.

struct fact_row { // see facts.h
    uint64_t experiment;
    const char *name, *text;
    uint64_t number;
};

struct cpu_row {
    uint64_t experiment, cpuid, core, socket, node; // a core's number is unique in its machine
};

struct cache_row { // a data or unified cache
    uint64_t experiment, level, size, line_size, ways, sets;
};

struct counter_row {
    const char *name; // as a metric: lower case letters, digits and _
    const char *event;
};

struct syscall_row {
    const char *name; // as in the kernel's headers, or in brackets, such as [page fault]
};

struct process_row {
    uint64_t experiment, pid, parent, started;
    const char *name; // after its last exec
};

struct space_row { // new at fork and at exec
    uint64_t experiment, process, started;
    const char *program;
};

struct thread_row {
    uint64_t experiment, process, tid, thrid;
    uint64_t started, ended; // as TSTAMP; NO_NUMBER where it was not seen
    const char *name;
};

struct mapping_row { // only those that hold an event's VADDR
    uint64_t space, start, end, offset, device, inode;
    uint64_t shared; // 1 when writes reach other address spaces
    const char *path;
};

struct module_row {
    const char *path, *build_id; // the id in hex, or a hash of the contents where it has none
    const char *hint;            // why names are missing and how to get them, or ""
};

struct source_row {
    const char *path;
    uint64_t hash; // hash_bytes() of the text when it was recorded, or 0
};

struct line_row {
    uint64_t source, number;
};

// Every inlined copy shares its function's row. Code without a symbol is named module+0xOFFSET.
struct function_row {
    uint64_t module;
    const char *name;
    uint64_t line; // where it is declared
};

struct frame_row {
    uint64_t function, line;
    uint64_t inlined_into; // the frame of the call that the compiler replaced with this code
};

struct instruction_row {
    uint64_t module, address;      // the address is the module's own, as objdump shows it
    uint64_t frame;                // the innermost
    uint64_t code_start, code_end; // the enclosing symbol or unwind range; 0 and 0 without one
};

struct stack_row {
    uint64_t caller, instruction; // a caller's instruction lies inside its call
};

enum type_kind {
    TYPE_SCALAR,
    TYPE_POINTER,
    TYPE_STRUCT,
    TYPE_UNION,
    TYPE_ARRAY,
    TYPE_KIND_COUNT
};

struct type_row {
    const char *name;
    uint64_t kind, size;
    uint64_t element;   // of an array
    uint64_t signature; // of the layout, to tell apart types of one name
};

struct member_row {
    uint64_t owner, type; // both types; `type` is the smaller id
    const char *name;
    uint64_t bit_offset, bit_size;
    uint64_t is_base; // a C++ base class
};

struct field_row {
    const char *name;      // such as stats.misses or slots[].hits
    uint64_t type;         // the outermost struct, or the variable's type
    uint64_t offset, size; // inside `type`, taking the first element of each array
};

enum region_kind {
    REGION_ANONYMOUS,
    REGION_HEAP,
    REGION_STACK,
    REGION_FILE,
    REGION_KERNEL,
    REGION_KIND_COUNT
};

struct region_row {
    uint64_t kind;
    const char *name;
};

struct variable_row { // a DataObject
    uint64_t module;
    const char *name;
    uint64_t size, type, is_thread_local;
};

struct site_row {     // an AllocSite
    const char *name; // function and line
    uint64_t frame;
};

struct datum_row { // what an address is, apart from where it is
    uint64_t region, variable, type, field, site;
};

struct block_row { // where a sampled variable or heap block lay
    uint64_t space, start, size;
    uint64_t variable, site;
    uint64_t type;    // a block longer than its type is an array of it
    uint64_t serial;  // tells apart heap blocks at one address
    const char *name; // of what points to a heap block, such as pool.tasks_run
};
