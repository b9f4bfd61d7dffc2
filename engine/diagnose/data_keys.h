// Private to diagnose/: one key for "which data", from whichever token says most about an event.
#pragma once

#include "diagnose/survey.h"

// Expressions. The first tells fields apart where there is no variable; the second does not.
#define NAMED_DATA_KEY                                                                             \
    "KNOWN(DOBJ) ? DOBJ*4 : KNOWN(DATA_FIELD) ? DATA_FIELD*4+1 : "                                 \
    "KNOWN(ALLOC_SITE) ? ALLOC_SITE*4+2 : REGION*4+3"
#define WHOLE_DATA_KEY "KNOWN(DOBJ) ? DOBJ*4 : KNOWN(ALLOC_SITE) ? ALLOC_SITE*4+2 : REGION*4+3"

// The caller frees both. The name is NULL for the key 0, which is that of no data.
char *data_name(const struct catalog *catalog, uint64_t key);
char *data_clause(uint64_t key, bool has_fields);
// Whether the key only says in which region the data lies.
bool data_is_nameless(uint64_t key);
bool data_is_variable(uint64_t key);
// Whether it is a stack, or a variable that any cache holds.
bool data_is_small(const struct catalog *catalog, uint64_t key);
