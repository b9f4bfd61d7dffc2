// Describes columns as an Arrow schema.
#pragma once

#include "api/mobj.h"
#include "base/array.h"

enum arrow_type {
    ARROW_NUMBER, // uint64
    ARROW_TRUTH,
    ARROW_RATIO, // double
    ARROW_TEXT,
    ARROW_CODED_TEXT, // 32-bit places in a dictionary of texts
};

struct arrow_field {
    char *name;
    enum arrow_type type;
};

typedef ARRAY(struct arrow_field) arrow_fields;

// `about` is the metadata under the key "mobj".
void arrow_schema_init(struct ArrowSchema *schema, const arrow_fields *fields, const char *about);
