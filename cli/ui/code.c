// Routes that answer with the JSON of `mobj report`'s views of code and data. None takes a path:
// source text is found only through a function of the experiment.
#include "ui/routes.h"

#include "output/views.h"

enum {
    DEFAULT_LIMIT = 200,
    LARGEST_LIMIT = 20000,
};

static struct error *answer_view(const struct request *request, view_shower *show,
                                 const char *subject, json_t **answer) {
    uint64_t limit = DEFAULT_LIMIT;
    TRY(request_number(request, "limit", 1, LARGEST_LIMIT, &limit));
    struct query query = {.filter = request_text(request, "filter", NULL),
                          .metrics = request_text(request, "metrics", NULL),
                          .limit = limit};
    struct view_request view = {request->analysis, &query, .format = FORMAT_JSON, .json = answer};
    if (subject)
        TRY(request_needs(request, subject, &view.name));
    CLEANUP(error_cleanup) struct error *error = show(NULL, &view);
    if (!error || error->kind == ERROR_USAGE || !subject)
        return TAKE(error);
    // Code without debug information is common, and no fault of the request.
    *answer = json_pack("{s:o}", "unavailable", json_lines(error->message));
    return NULL;
}

struct error *answer_callers(const struct request *request, json_t **answer) {
    return answer_view(request, callers_show, "function", answer);
}

struct error *answer_calltree(const struct request *request, json_t **answer) {
    return answer_view(request, calltree_show, NULL, answer);
}

struct error *answer_source(const struct request *request, json_t **answer) {
    return answer_view(request, source_show, "function", answer);
}

struct error *answer_disasm(const struct request *request, json_t **answer) {
    return answer_view(request, disasm_show, "function", answer);
}

struct error *answer_layout(const struct request *request, json_t **answer) {
    return answer_view(request, layout_show, "name", answer);
}
