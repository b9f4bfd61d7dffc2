// Routes that answer with the JSON of `mobj report`'s views of code and data. None takes a path:
// source text is found only through a function of the experiment.
#include "ui/routes.h"

enum {
    DEFAULT_LIMIT = 200,
    LARGEST_LIMIT = 20000,
};

struct error *answer_view(const struct request *request, const struct view *view, json_t **answer) {
    uint64_t limit = DEFAULT_LIMIT;
    TRY(request_number(request, "limit", 1, LARGEST_LIMIT, &limit));
    struct query query = {.filter = request_text(request, "filter", NULL),
                          .metrics = request_text(request, "metrics", NULL),
                          .limit = limit};
    struct view_request asked = {request->analysis, &query, .format = FORMAT_JSON, .json = answer};
    if (view->subject)
        TRY(request_needs(request, view->subject, &asked.name));
    CLEANUP(error_cleanup) struct error *error = view->show(NULL, &asked);
    if (!error || error->kind == ERROR_USAGE || !view->subject)
        return TAKE(error);
    // Code without debug information is common, and no fault of the request.
    *answer = json_pack("{s:o}", "unavailable", json_lines(error->message));
    return NULL;
}
