// A verb of the command line: its options as a table, from which parsing, help, completion and the
// manual page are all made.
#pragma once

#include "base/array.h"
#include "base/error.h"

#include <stdbool.h>

enum exit_status {
    EXIT_OK,
    EXIT_FAILED,
    EXIT_WRONG_CALL,
    EXIT_FINDINGS,
    EXIT_UNJUDGED
};

struct option_spec {
    const char *name;     // without dashes; NULL ends a table
    const char *argument; // its name in help, such as "FILE"; NULL for a switch
    const char *help;
    char letter;   // or 0
    bool optional; // the argument is given only as --name=VALUE
};

struct given_option {
    const char *name;  // as its table spells it
    const char *value; // NULL for a switch, or an optional argument that was left out
};

struct call {
    ARRAY(struct given_option) options; // in the order given
    char **operands;                    // ends with NULL
    size_t operand_count;
    size_t operands_before_dashes; // all of them where there is no --
    int exit_status;               // for a verb to set when it returns no error
};

struct verb {
    const char *name;
    const char *synopsis;                 // after `mobj NAME`
    const char *summary;                  // one line
    const char *description;              // sentences; may be NULL
    const char *example;                  // whole command lines
    const struct option_spec *options[4]; // its own table and those it shares; NULL ends the list
    bool operands_end_options;            // what follows the first operand is another program's
    struct error *(*run)(struct call *call);
};

extern const struct verb *const verbs[]; // ends with NULL

MUST_CHECK struct error *verb_find(const char *name, const struct verb **verb);
// The verb's options one by one, --help last; NULL after that.
const struct option_spec *verb_option(const struct verb *verb, size_t index);

// argv[0] is the verb.
MUST_CHECK struct error *call_parse(const struct verb *verb, int argc, char **argv,
                                    struct call *call);
void call_deinit(struct call *call);

bool call_has(const struct call *call, const char *name);
const char *call_value(const struct call *call, const char *name); // the last one, or NULL
// The values of an option that may be given again, parted by commas; NULL for none. The caller
// frees it.
char *call_list(const struct call *call, const char *name);

// These leave the result as it is when the option was not given.
MUST_CHECK struct error *call_number(const struct call *call, const char *name, uint64_t least,
                                     uint64_t most, uint64_t *number);
// Seconds with any fraction, or a duration such as 250ms.
MUST_CHECK struct error *call_seconds(const struct call *call, const char *name,
                                      uint64_t *nanoseconds);
// `choices` ends with NULL.
MUST_CHECK struct error *call_choice(const struct call *call, const char *name,
                                     const char *const *choices, int *index);

MUST_CHECK struct error *choose(const char *what, const char *value, const char *const *choices,
                                int *index);

// Writes "mobj: " and the message to stderr, made safe for a terminal.
void say(const char *format, ...) PRINTF_LIKE(1, 2);
