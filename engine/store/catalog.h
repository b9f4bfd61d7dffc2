// The catalog: the plain tables of an experiment, which events refer to by id.
//
// Ids start at 1, and 0 means none. Row 0 of each table exists, with zeros and empty strings, so
// following any id is safe. A row refers only to rows that were added before it, so no chain
// loops. Strings are never NULL once stored; they are foreign text and may hold any byte.
// One thread may add rows, or many may read. Adding to a table moves its rows, not its strings.
#pragma once

#include "base/array.h"
#include "base/error.h"
#include "store/tables.h"

#include <stdbool.h>
#include <stdint.h>

struct catalog;

struct catalog *catalog_create(void);
void catalog_destroy(struct catalog *catalog);
DEFINE_CLEANUP(catalog)

// Both copy the row and its strings (NULL is ""), and return its id. `intern` returns the id of an
// equal row that was interned before, where there is one.
uint64_t catalog_add(struct catalog *catalog, enum catalog_table table, const void *row);
uint64_t catalog_intern(struct catalog *catalog, enum catalog_table table, const void *row);
// Changes a row that catalog_add made, such as a thread that is renamed or ends.
void catalog_replace(struct catalog *catalog, enum catalog_table table, uint64_t id,
                     const void *row);

// The ids that catalog_replace was given; the caller empties the list.
number_list *catalog_replaced(struct catalog *catalog, enum catalog_table table);

uint64_t catalog_last_id(const struct catalog *catalog, enum catalog_table table);
// Row 0 for an id past the last.
const void *catalog_row(const struct catalog *catalog, enum catalog_table table, uint64_t id);

// Whether it is a built-in metric, a word of --sort, or a member of a row in JSON.
bool counter_name_is_reserved(const char *name);

// For each table: catalog_thread(catalog, id), catalog_add_thread(catalog, &row) and
// catalog_intern_thread(catalog, &row).
#define CATALOG_ACCESSORS(name, table)                                                             \
    static inline const struct name##_row *catalog_##name(const struct catalog *catalog,           \
                                                          uint64_t id) {                           \
        return catalog_row(catalog, table, id);                                                    \
    }                                                                                              \
    static inline uint64_t catalog_add_##name(struct catalog *catalog,                             \
                                              const struct name##_row *row) {                      \
        return catalog_add(catalog, table, row);                                                   \
    }                                                                                              \
    static inline uint64_t catalog_intern_##name(struct catalog *catalog,                          \
                                                 const struct name##_row *row) {                   \
        return catalog_intern(catalog, table, row);                                                \
    }

CATALOG_ACCESSORS(fact, TABLE_FACTS)
CATALOG_ACCESSORS(cpu, TABLE_CPUS)
CATALOG_ACCESSORS(cache, TABLE_CACHES)
CATALOG_ACCESSORS(counter, TABLE_COUNTERS)
CATALOG_ACCESSORS(syscall, TABLE_SYSCALLS)
CATALOG_ACCESSORS(process, TABLE_PROCESSES)
CATALOG_ACCESSORS(space, TABLE_SPACES)
CATALOG_ACCESSORS(thread, TABLE_THREADS)
CATALOG_ACCESSORS(mapping, TABLE_MAPPINGS)
CATALOG_ACCESSORS(module, TABLE_MODULES)
CATALOG_ACCESSORS(source, TABLE_SOURCES)
CATALOG_ACCESSORS(line, TABLE_LINES)
CATALOG_ACCESSORS(function, TABLE_FUNCTIONS)
CATALOG_ACCESSORS(frame, TABLE_FRAMES)
CATALOG_ACCESSORS(instruction, TABLE_INSTRUCTIONS)
CATALOG_ACCESSORS(stack, TABLE_STACKS)
CATALOG_ACCESSORS(type, TABLE_TYPES)
CATALOG_ACCESSORS(member, TABLE_MEMBERS)
CATALOG_ACCESSORS(field, TABLE_FIELDS)
CATALOG_ACCESSORS(region, TABLE_REGIONS)
CATALOG_ACCESSORS(variable, TABLE_VARIABLES)
CATALOG_ACCESSORS(site, TABLE_SITES)
CATALOG_ACCESSORS(datum, TABLE_DATA)
CATALOG_ACCESSORS(block, TABLE_BLOCKS)

// The frame of the function that an instruction's code lies in, which is never an inlined one.
static inline const struct frame_row *catalog_outermost_frame(const struct catalog *catalog,
                                                              uint64_t instruction) {
    const struct frame_row *frame =
        catalog_frame(catalog, catalog_instruction(catalog, instruction)->frame);
    while (frame->inlined_into)
        frame = catalog_frame(catalog, frame->inlined_into);
    return frame;
}
