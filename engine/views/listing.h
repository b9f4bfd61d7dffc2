// A function's source or code, line by line, with the cost of each line. Text that is not what was
// recorded is never shown: a note says so, and the costs stand alone.
#pragma once

#include "views/costs.h"

struct listing_line {
    uint64_t number;      // a source line's, or an instruction's address in its module
    char *text;           // printable; NULL where the source or the code cannot be had
    char *target;         // printable: the function or variable that an instruction names, or NULL
    uint64_t id;          // its key as a SourceLine or an Instruction; 0 where it has no event
    uint64_t source_line; // of an instruction, where it is known
    struct cost exclusive, inclusive;
};

struct listing_part { // one source file, or one stretch of code
    char *title;      // printable
    ARRAY(struct listing_line) lines;
};

struct listing {
    struct table stacks; // for its metrics, totals, filter and notes
    struct function_set function;
    ARRAY(struct listing_part) parts;
};

void listing_deinit(struct listing *view);

// Notes why a text cannot be shown, and destroys the error. False for NULL.
bool listing_note_failure(struct listing *view, struct error *error);
