// The registry's insides, shared by objects.c, objects_rc.c and objects_startup.c.
#pragma once

#include "base/map.h"
#include "expr/pattern.h"
#include "grammar/lines.h"
#include "query/objects/objects.h"

struct objects {
    const struct experiment *experiment;
    ARRAY(struct object *) current;
    ARRAY(struct object *) all; // owns them
    struct map places;          // in `current`, by name
    size_t bytes;               // that the definitions hold
    string_list *warnings;
    struct map warned;
    char *default_metrics, *default_sort;
    bool drops_descendants;
    struct pattern *kept_descendants; // or NULL
    bool is_loading_defaults;
};

// Takes the message, and shows it unless it was shown before.
void objects_warn(struct objects *objects, char *message);

MUST_CHECK struct error *objects_define_at(struct objects *objects, const struct source *source,
                                           struct span span, const char *origin);

// These three run every directive of a file. objects_rc.c
MUST_CHECK struct error *objects_load_text(struct objects *objects, const char *origin,
                                           const char *bytes, size_t size);
MUST_CHECK struct error *objects_load_file(struct objects *objects, const char *path);
MUST_CHECK struct error *objects_load_model(struct objects *objects, const char *model);
