#include "program/runtime.h"

unsigned type_traits(runtime_table table, const char *type) {
    unsigned traits = 0;
    for (; *table; table++)
        for (const struct library_type *known = (*table)->types; known && known->prefix; known++)
            if (starts_with(type, known->prefix))
                traits |= known->traits;
    return traits;
}
