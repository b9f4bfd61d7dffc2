// The questions that the page may ask, as one table, and the reading of their parameters.
// docs/analyzer.md documents each route: they are a promise.
#pragma once

#include "output/views.h"
#include "store/clip.h"
#include "views/timeline.h"

struct site {
    struct analysis *analysis;
    const string_list *files;
    const char *filter;    // the one to start with
    struct clip during;    // likewise
    string_list arguments; // the files and definitions that make another verb see the same
};

struct parameter {
    const char *name, *value;
};

struct request {
    struct site *site;
    struct analysis *analysis;
    ARRAY(struct parameter) parameters;
    bool has_zero_byte;
};

// On success `answer` is a JSON object, which the caller owns.
typedef struct error *route_handler(const struct request *request, json_t **answer);

struct route {
    const char *method, *path;
    const char *parameters; // those it takes, parted by spaces
    route_handler *handle;
    const struct view *view; // in place of a handler
};

// In the table of routes, or that of views. `route` borrows the path.
bool route_find(const char *path, struct route *route);
MUST_CHECK struct error *route_answer(const struct route *route, const struct request *request,
                                      json_t **answer);

route_handler answer_summary, answer_info, answer_check, answer_define,
    answer_undefine;                                                        // summary.c
route_handler answer_findings, answer_scaling, answer_changes;              // story_routes.c
route_handler answer_table, answer_matrix;                                  // tables.c
route_handler answer_timeline, answer_moment, answer_stack, answer_heatmap; // pictures.c
MUST_CHECK struct error *answer_view(const struct request *request, const struct view *view,
                                     json_t **answer); // view_routes.c

// The last value given, or `fallback` when that is absent or empty.
const char *request_text(const struct request *request, const char *name, const char *fallback);
MUST_CHECK struct error *request_needs(const struct request *request, const char *name,
                                       const char **text);
// These leave the result as it is when the parameter was not given.
MUST_CHECK struct error *request_number(const struct request *request, const char *name,
                                        uint64_t least, uint64_t most, uint64_t *number);
MUST_CHECK struct error *request_range(const struct request *request, struct time_range *range);

json_t *json_lines(const char *message); // as json_name, but keeps the line ends
