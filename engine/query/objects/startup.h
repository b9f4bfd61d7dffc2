// What a new registry loads, and in which order.
#pragma once

#include "query/objects/objects.h"

enum definition_kind {
    DEFINITION_RC_FILE, // --rc PATH
    DEFINITION_MACHINE, // --machine MODEL
    DEFINITION_OBJECT,  // --define 'NAME EXPR'
};

struct definition_source {
    enum definition_kind kind;
    const char *text;
};

// Loads the defaults, the experiment's cache geometry, ~/.er.rc and ./.er.rc where asked, and the
// definitions. `experiment` and `warnings` are as for objects_create().
MUST_CHECK struct error *objects_start(const struct experiment *experiment,
                                       const struct definition_source *definitions, size_t count,
                                       bool with_startup_files, string_list *warnings,
                                       struct objects **out);
