// The views that are not a table by objects, as one table for `report` and the shell.
#pragma once

#include "output/output.h"

struct view_request {
    struct analysis *analysis;
    const struct query *query; // its filter, metrics and limit apply
    const char *name;          // of the function or the type, where the view takes one
    enum output_format format;
};

typedef struct error *view_shower(FILE *out, const struct view_request *request);

MUST_CHECK view_shower callers_show, calltree_show, source_show, disasm_show, layout_show;
