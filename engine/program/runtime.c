#include "program/runtime.h"

#include <string.h>

bool name_equals(const char *name, const char *other) {
    return !strcmp(name, other);
}

bool name_is_listed(const char *const *list, name_matcher *matches, const char *name) {
    for (; list && *list; list++)
        if (matches(name, *list))
            return true;
    return false;
}

unsigned type_traits(runtime_table table, const char *type) {
    unsigned traits = 0;
    for (; *table; table++)
        for (const struct library_type *known = (*table)->types; known && known->prefix; known++)
            if (starts_with(type, known->prefix))
                traits |= known->traits;
    return traits;
}

const char *lock_in_variable(runtime_table table, const char *variable) {
    for (; *table; table++)
        for (const struct lock_variable *known = (*table)->locks; known && known->variable; known++)
            if (name_equals(variable, known->variable))
                return known->name;
    return NULL;
}
