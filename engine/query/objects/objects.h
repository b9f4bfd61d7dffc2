// The objects that are defined, and expressions compiled over them.
// Names ignore case. Not for two threads at once.
#pragma once

#include "expr/expr.h"
#include "expr/pattern.h"

enum {
    OBJECTS_LIMIT = 4096, // definitions, replaced ones included
    OBJECT_NAME_LIMIT = 128,
};

struct object {
    char *name, *expression;
    char *summary, *description; // "" where none was given
    char *origin;                // such as "built in", "--define" or "PATH:LINE"
    // What stands for its key in a filter: the name, or OBJECT(name) where a token hides it.
    char *term;
    struct formula *formula;       // as a key
    const struct object *replaced; // the earlier definition of this name, or NULL
    bool is_built_in, is_removed;
};

struct objects;
struct source; // grammar/source.h
struct span;

// An empty registry. `experiment` may be NULL. It and `warnings` must outlive the result; printable
// warnings are appended there from now on, each once.
struct objects *objects_create(const struct experiment *experiment, string_list *warnings);
void objects_destroy(struct objects *objects);
DEFINE_CLEANUP(objects)

// The current objects, in order of first definition. An object lives as long as the registry.
size_t objects_count(const struct objects *objects);
const struct object *objects_at(const struct objects *objects, size_t index);
const struct object *objects_find(const struct objects *objects, const char *name); // or NULL

enum expr_role {
    ROLE_VALUE, // a filter or a column: a token wins over an object, and -1 is a number
    ROLE_KEY,   // what --by takes: an object's bare name wins, and -1 is unknown
};

struct expr_request {
    const char *text;
    enum expr_role role;
};

// Makes one output for each request. An error has its caret.
MUST_CHECK struct error *objects_compile(struct objects *objects,
                                         const struct expr_request *requests, size_t count,
                                         struct expr **out);
MUST_CHECK struct error *objects_formula(struct objects *objects, struct expr_request request,
                                         struct formula **out);

// Defines an object from `NAME EXPR ["summary" ["description"]]`. A failure changes nothing.
MUST_CHECK struct error *objects_define(struct objects *objects, const char *definition,
                                        const char *origin);

// The same from its parts, each of which must be just that.
MUST_CHECK struct error *objects_define_named(struct objects *objects, const char *name,
                                              const char *expression, const char *origin);
// The same for a span of a file, so that an error points into it.
MUST_CHECK struct error *objects_define_at(struct objects *objects, const struct source *source,
                                           struct span span, const char *origin);
// Takes a current object away, and brings back the one that it replaced. Fails while a later
// definition names it.
MUST_CHECK struct error *objects_remove(struct objects *objects, const struct object *object);
void objects_mark_built_in(struct objects *objects); // those defined so far

// Takes the message, and shows it unless one on that topic was shown before.
void objects_warn(struct objects *objects, const char *topic, char *message);

struct rc_settings { // the registry owns them
    char *default_metrics, *default_sort;
    bool drops_descendants;
    struct pattern *kept_descendants; // or NULL
};

struct rc_settings *objects_settings(struct objects *objects);

// The last dmetrics and dsort as written, or NULL. A file that was written for another tool names
// metrics that mobj lacks, so pass over those.
const char *objects_default_metrics(const struct objects *objects);
const char *objects_default_sort(const struct objects *objects);

// Appends the PROCESS_UID of each descendant process that en_desc leaves out.
void objects_list_left_out(const struct objects *objects, number_list *processes);
