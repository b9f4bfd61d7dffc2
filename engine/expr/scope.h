// What the names in an expression may refer to.
#pragma once

#include "expr/formula.h"

struct formula_scope {
    const struct catalog *catalog; // for FNAME, DNAME and the stacks; NULL without an experiment
    const struct formula *(*find_object)(void *context, const char *name); // or NULL
    void (*offer_objects)(void *context, struct nearest *nearest);
    void *context;
    string_list *warnings; // appended to
};
