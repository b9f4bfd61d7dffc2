// The table of views. `report` makes its options from it, and the page its routes.
#pragma once

#include "output/output.h"

struct view_request {
    struct analysis *analysis;
    const struct query *query; // its filter, metrics and limit apply
    const char *name;          // objects, a function (#N for its key), a type or a variable
    enum output_format format;
    json_t **json; // when set, the view's JSON goes here and nothing is printed
};

typedef struct error *view_shower(FILE *out, const struct view_request *request);

struct view {
    const char *name; // of its option, and of its route under api/
    view_shower *show;
    bool can_be_sorted;
    const char *why_no_metrics;   // for a view that takes none
    const char *route_parameters; // NULL for a view that has no route, or one of its own
    const char *subject;          // the parameter that says what it is a view of, if any
};

// ROW(name, the option's argument, its help, the rest of its struct view). NAME_show shows it.
// clang-format off
#define VIEWS(ROW) \
    ROW(by, "OBJECT[,OBJECT...]", "group by these objects or expressions; `mobj objects` lists them", \
        .can_be_sorted = true) \
    ROW(callers, "FUNCTION", "who calls the function, and what it calls", \
        .route_parameters = "filter metrics function limit", .subject = "function") \
    ROW(calltree, NULL, "the stacks as a tree, with inclusive costs", \
        .route_parameters = "filter metrics limit") \
    ROW(source, "FUNCTION", "the function's source, with the cost of each line", \
        .route_parameters = "filter metrics function", .subject = "function") \
    ROW(disasm, "FUNCTION", "the function's code, with the cost of each instruction", \
        .route_parameters = "filter metrics function", .subject = "function") \
    ROW(layout, "NAME", "a type's or a variable's fields, holes and cache lines, with their costs", \
        .route_parameters = "filter metrics name", .subject = "name") \
    ROW(timeline, NULL, "what each thread was doing over time", \
        .why_no_metrics = "shows states, not metrics; for a metric over time, use --by Seconds")
// clang-format on

#define DECLARE_VIEW(name, ...) MUST_CHECK view_shower name##_show;
VIEWS(DECLARE_VIEW)

const struct view *view_find(const char *name); // or NULL
