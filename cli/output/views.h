// The views of code and data as text, CSV and JSON, for `report`, the shell and the page.
#pragma once

#include "output/output.h"

struct view_request {
    struct analysis *analysis;
    const struct query *query; // its filter, metrics and limit apply
    const char *name;          // a function (#N for its key), a type or a variable, where needed
    enum output_format format;
    json_t **json; // when set, the view's JSON goes here and nothing is printed
};

typedef struct error *view_shower(FILE *out, const struct view_request *request);

MUST_CHECK view_shower callers_show, calltree_show, source_show, disasm_show, layout_show;
