#include "output/views.h"

#include <string.h>

#define VIEW_ROW(name, argument, help, ...) {#name, name##_show, __VA_ARGS__},

static const struct view views[] = {VIEWS(VIEW_ROW)};

const struct view *view_find(const char *name) {
    for (size_t i = 0; i < COUNT_OF(views); i++)
        if (strcmp(views[i].name, name) == 0)
            return &views[i];
    return NULL;
}
