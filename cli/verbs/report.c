#include "output/timeline.h"
#include "output/views.h"
#include "reading.h"

#include <string.h>

static struct error *show_timeline(FILE *out, const struct view_request *request) {
    return timeline_show(out, request->analysis, request->query, request->format);
}

static struct error *show_table(FILE *out, const struct view_request *request) {
    CLEANUP(string_list_deinit) string_list objects = {0};
    struct query query = *request->query;
    TRY(split_objects(request->name, &objects, &query));
    AUTO_TABLE struct table table = {0};
    TRY(query_run(request->analysis, &query, &table));
    say_warnings(request->analysis);
    table_print(out, &table, request->format, false);
    return NULL;
}

static const struct option_spec options[] = {
    {"by", "OBJECT[,OBJECT...]",
     "group by these objects or expressions; `mobj objects` lists them"},
    {"callers", "FUNCTION", "who calls the function, and what it calls"},
    {"calltree", NULL, "the stacks as a tree, with inclusive costs"},
    {"source", "FUNCTION", "the function's source, with the cost of each line"},
    {"disasm", "FUNCTION", "the function's code, with the cost of each instruction"},
    {"layout", "NAME", "a type's or a variable's fields, holes and cache lines, with their costs"},
    {"timeline", NULL, "what each thread was doing over time"},
    {0},
};

// In the order of `options`.
static view_shower *const showers[] = {
    show_table, callers_show, calltree_show, source_show, disasm_show, layout_show, show_timeline,
};

// An option that a view would pass over is an error, so that nobody misreads the result.
static struct error *check_options_apply(const struct call *call, const char *view) {
    if (strcmp(view, "by") != 0 && (call_has(call, "sort") || call_has(call, "reverse")))
        return error_usage("--%s has an order of its own; --sort and --reverse go with --by", view);
    if (strcmp(view, "timeline") == 0 && call_has(call, "metrics"))
        return error_usage(
            "--timeline shows states, not metrics; for a metric over time, use --by Seconds");
    return NULL;
}

static struct error *run_report(struct call *call) {
    const struct option_spec *chosen = NULL;
    for (const struct option_spec *option = options; option->name; option++) {
        if (!call_has(call, option->name))
            continue;
        if (chosen)
            return error_usage("--%s and --%s are different reports; ask for one", chosen->name,
                               option->name);
        chosen = option;
    }
    if (!chosen)
        return error_usage("say what to report on, such as --by VA_Line, --by Function or "
                           "--timeline; `mobj objects` lists the objects");
    TRY(check_options_apply(call, chosen->name));
    AUTO_FREE char *objects = call_list(call, "by");
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    struct view_request request = {reading.analysis, &reading.query,
                                   objects ?: call_value(call, chosen->name), reading.format};
    return showers[chosen - options](stdout, &request);
}

const struct verb report_verb = {
    .name = "report",
    .synopsis = "[FILE...] --by OBJECT[,OBJECT...] [options]",
    .summary = "show a table by any objects, or a view of code, data or time",
    .description = "Groups the events that pass the filter by one or more objects, and shows the "
                   "costliest rows. With no file it reads the newest experiment here; a perf.data "
                   "will do too.",
    .example = "mobj report --by VA_Line\n"
               "mobj report run.1.mobj --by Vaddr,Thread --and 'VA_Line == 0x10108'\n"
               "mobj report --define 'Bank (PADDR&0xc0)>>6' --by Bank",
    .options = {options, filter_options, table_options, definition_options},
    .run = run_report,
};
