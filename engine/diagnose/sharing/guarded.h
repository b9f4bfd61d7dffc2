// Tells data that is used only under a lock. It moves between CPUs with the lock, but no two
// threads use it at once, and the lock is what to mend.
#pragma once

#include "diagnose/sharing/lines.h"

struct section { // the source lines between which a function holds a lock
    uint64_t first_line, last_line;
    uint64_t lock;   // the address that costs most there
    bool calls_lock; // itself, not through another of the program's functions
};

struct critical_sections {
    struct map by_function; // positions in `list`, from 1
    ARRAY(struct section) list;
};

MUST_CHECK struct error *critical_sections_find(const struct survey *survey,
                                                struct critical_sections *sections);
void critical_sections_deinit(struct critical_sections *sections);
// The address of the lock under which nearly all of a line's samples were taken, or 0.
uint64_t guard_of(const struct survey *survey, const struct critical_sections *sections,
                  const struct line *line);

bool is_named_as_lock(const char *name); // accepts NULL
// Whether the sample is in a library's code that takes or releases a lock.
bool is_in_librarys_lock(const struct catalog *catalog, uint64_t stack);
