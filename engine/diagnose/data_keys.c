#include "diagnose/data_keys.h"

#include "labels/names.h"

#include <inttypes.h>

enum {
    SMALL_VARIABLE = 1 << 20
};

static const struct {
    const char *token;
    enum catalog_table table;
    const char *before; // the name
} sources[] = {
    {"DOBJ", TABLE_VARIABLES, ""},
    {"DATA_FIELD", TABLE_FIELDS, ""},
    {"ALLOC_SITE", TABLE_SITES, "blocks from "},
    {"REGION", TABLE_REGIONS, "["},
};

bool data_is_nameless(uint64_t key) {
    return !key || sources[key % COUNT_OF(sources)].table == TABLE_REGIONS;
}

bool data_is_variable(uint64_t key) {
    return key && sources[key % COUNT_OF(sources)].table == TABLE_VARIABLES;
}

bool data_is_small(const struct catalog *catalog, uint64_t key) {
    uint64_t id = key / COUNT_OF(sources);
    return data_is_variable(key)
               ? catalog_variable(catalog, id)->size < SMALL_VARIABLE
               : data_is_nameless(key) && catalog_region(catalog, id)->kind == REGION_STACK;
}

char *data_name(const struct catalog *catalog, uint64_t key) {
    size_t source = key % COUNT_OF(sources);
    AUTO_FREE char *name = name_of_row(catalog, sources[source].table, key / COUNT_OF(sources));
    return name ? format_string("%s%s%s", sources[source].before, name,
                                data_is_nameless(key) ? "]" : "")
                : NULL;
}

char *data_clause(uint64_t key, bool has_fields) {
    if (!key)
        return copy_string("!KNOWN(REGION)");
    AUTO_TEXT struct text clause = {0};
    size_t source = key % COUNT_OF(sources);
    text_format(&clause, "%s == %" PRIu64, sources[source].token, key / COUNT_OF(sources));
    for (size_t better = 0; better < source; better++)
        if (has_fields || sources[better].table != TABLE_FIELDS)
            text_format(&clause, " && !KNOWN(%s)", sources[better].token);
    return text_take(&clause);
}
