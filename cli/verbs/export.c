#include "export/export.h"
#include "destination.h"
#include "reading.h"

#include <unistd.h>

#define FORMAT_ROW(name, ...) {#name, export_##name, __VA_ARGS__},
#define FORMAT_NAME(name, ...) #name,
#define FORMAT_CHOICE(name, ...) "|" #name

static const struct export_format formats[] = {EXPORT_FORMATS(FORMAT_ROW)};

static struct error *choose_format(const struct call *call, const struct export_format **format) {
    int index = 0;
    const char *file = call_value(call, "output") ?: "";
    for (size_t i = 0; i < COUNT_OF(formats); i++)
        for (size_t j = 0; j < COUNT_OF(formats[i].suffixes) && formats[i].suffixes[j]; j++)
            index = ends_with(file, formats[i].suffixes[j]) ? (int)i : index;
    TRY(call_choice(call, "format", (const char *const[]){EXPORT_FORMATS(FORMAT_NAME) NULL},
                    &index));
    *format = &formats[index];
    if (call_has(call, "by") && !formats[index].takes_objects)
        return error_usage("--by adds columns to CSV and labels to pprof; %s has none",
                           formats[index].name);
    if (call_has(call, "metrics") && !formats[index].takes_metrics)
        return error_usage("%s has no metrics; leave out --metrics", formats[index].name);
    return NULL;
}

static struct error *run_export(struct call *call) {
    const struct export_format *format;
    TRY(choose_format(call, &format));
    AUTO_FREE char *by = call_list(call, "by"), *metrics = call_list(call, "metrics");
    CLEANUP(string_list_deinit) string_list objects = {0};
    if (by)
        TRY(split_list(by, &objects));
    AUTO_READING struct reading reading = {.has_own_formats = true};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    CLEANUP(destination_deinit) struct destination destination = {0};
    TRY(destination_open(&destination, call_value(call, "output")));
    if (format->is_binary && isatty(fileno(destination.out)))
        return error_usage("%s is not text; write it to a file with -o FILE", format->name);
    say_missing_events(reading.analysis);
    TRY(format->write(destination.out, &(struct export_request){reading.analysis, reading.filter,
                                                                objects, metrics}));
    return destination_finish(&destination);
}

static const struct option_spec options[] = {
    {"format", &EXPORT_FORMATS(FORMAT_CHOICE)[1],
     "what to write; else the name of the file says, else csv"},
    {"output", "FILE", "write to this file, not to stdout", 'o'},
    {"by", "OBJECT[,OBJECT...]",
     "add these objects, as columns of the CSV or labels of the profile"},
    {"metrics", "LIST",
     "each event's part of these in the CSV; what weighs the stacks in the others"},
    {0},
};

const struct verb export_verb = {
    .name = "export",
    .synopsis = "[FILE...] --format FORMAT [-o FILE] [options]",
    .summary = "write the events for pprof, Perfetto, flame graphs or a spreadsheet",
    .description =
        "Writes the events that pass the filter. csv has a row for each event, and `mobj import` "
        "reads it back. folded has a line for each stack, for flame graph tools. pprof is a "
        "profile for `go tool pprof`, with objects as labels. trace is the Chrome trace JSON that "
        "Perfetto opens, with each thread's states and waits.",
    .example = "mobj export run.1.mobj --format csv --by VA_Line,Function --metrics mem > run.csv\n"
               "mobj export run.1.mobj --format folded --metrics sync > waits.folded\n"
               "mobj export run.1.mobj --format pprof --by Field,Thread -o run.pb.gz\n"
               "mobj export run.1.mobj --format trace -o run.json",
    .options = {options, filter_options, definition_options},
    .run = run_export,
};
