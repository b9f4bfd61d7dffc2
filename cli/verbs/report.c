#include "output/views.h"
#include "reading.h"

#define VIEW_OPTION(name, argument, help, ...) {#name, argument, help},

static const struct option_spec options[] = {VIEWS(VIEW_OPTION){0}};

static struct error *check_options_apply(const struct call *call, const struct view *view) {
    if (!view->can_be_sorted && (call_has(call, "sort") || call_has(call, "reverse")))
        return error_usage("--%s has an order of its own; --sort and --reverse go with --by",
                           view->name);
    if (view->why_no_metrics && call_has(call, "metrics"))
        return error_usage("--%s %s", view->name, view->why_no_metrics);
    return NULL;
}

static struct error *run_report(struct call *call) {
    const struct view *chosen = NULL;
    for (const struct option_spec *option = options; option->name; option++) {
        if (!call_has(call, option->name))
            continue;
        if (chosen)
            return error_usage("--%s and --%s are different reports; ask for one", chosen->name,
                               option->name);
        chosen = view_find(option->name);
    }
    if (!chosen)
        return error_usage("say what to report on, such as --by VA_Line, --by Function or "
                           "--timeline; `mobj objects` lists the objects");
    TRY(check_options_apply(call, chosen));
    AUTO_FREE char *objects = call_list(call, "by");
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    struct view_request request = {reading.analysis, &reading.query,
                                   objects ?: call_value(call, chosen->name), reading.format};
    return chosen->show(stdout, &request);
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
