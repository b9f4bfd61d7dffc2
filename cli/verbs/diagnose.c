#include "output/file_findings.h"
#include "reading.h"
#include "story/story.h"

#include <string.h>

static const struct option_spec diagnose_options[] = {
    {"balance", "OBJECT[,OBJECT...]", "look for a row that takes far more than its share"},
    {"fail-on", "KIND[,KIND...]", "exit with 3 if there is a finding of such a kind, or of `any`"},
    {"strict", NULL, "exit with 4 if part of the run was not judged, or samples are too few"},
    {"together", NULL, "judge several files only as one run, such as the processes of one job"},
    {"limit", "N", "how many findings to show (20); 0 is all"},
    {"format", "FORMAT", "text, csv, json, markdown, or html: one file with the pictures"},
    {0},
};

static struct error *read_lists(const struct call *call, const char *name, string_list *items) {
    ARRAY_EACH(option, &call->options)
        if (strcmp(option->name, name) == 0)
            TRY(split_list(option->value, items));
    return NULL;
}

#define KIND_NAME(id, name, ...) name,
#define KIND_IN_A_LIST(id, name, ...) name ", "

static struct error *read_failing_kinds(const struct call *call, string_list *names) {
    static const char *const choices[] = {FINDING_KINDS(KIND_NAME) "any", NULL};
    TRY(read_lists(call, "fail-on", names));
    int choice;
    ARRAY_EACH(name, names)
        TRY(choose("--fail-on", *name, choices, &choice));
    return NULL;
}

static void list_report_words(const struct call *call, const struct reading *reading,
                              string_list *words) {
    ARRAY_EACH(file, &reading->files)
        ARRAY_PUSH(words, copy_string(*file));
    ARRAY_EACH(option, &call->options)
        for (const struct option_spec *spec = definition_options; spec->name; spec++)
            if (strcmp(option->name, spec->name) == 0) {
                ARRAY_PUSH(words, format_string("--%s", option->name));
                ARRAY_PUSH(words, copy_string(option->value));
            }
    if (call_has(call, "during")) {
        ARRAY_PUSH(words, copy_string("--during"));
        ARRAY_PUSH(words, copy_string(call_value(call, "during")));
    }
}

struct form {
    const char *name;
    enum output_format format;
    void (*print_report)(FILE *out, const json_t *report); // in place of the format
};

static struct error *read_form(const struct call *call, struct form *form) {
    static const struct form forms[] = {
        {"text", FORMAT_TEXT},
        {"csv", FORMAT_CSV},
        {"json", FORMAT_JSON},
        {"markdown", FORMAT_TEXT, .print_report = report_print_markdown},
        {"html", FORMAT_TEXT, .print_report = report_print_html},
    };
    const char *names[COUNT_OF(forms) + 1] = {0};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        names[i] = forms[i].name;
    int choice = 0;
    TRY(call_choice(call, "format", names, &choice));
    *form = forms[choice];
    return NULL;
}

static struct error *diagnose_files(struct call *call) {
    CLEANUP(string_list_deinit) string_list failing_kinds = {0};
    TRY(read_failing_kinds(call, &failing_kinds));
    CLEANUP(string_list_deinit) string_list balance = {0};
    TRY(read_lists(call, "balance", &balance));
    struct form form;
    TRY(read_form(call, &form));
    AUTO_READING struct reading reading = {.has_own_formats = true};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    json_auto_t *scaling = NULL;
    if (form.format == FORMAT_TEXT)
        TRY(scaling_beside(&reading.files, &scaling));
    struct judging judging = {{reading.filter, (const char *const *)balance.items, balance.count},
                              call_has(call, "together"),
                              (uint64_t)json_integer_value(json_object_get(scaling, "experiment"))};
    AUTO_FILE_FINDINGS struct file_findings found = {0};
    TRY(file_findings_init(&found, reading.analysis, &judging));
    say_warnings(reading.analysis);
    if (form.print_report) {
        json_auto_t *story = NULL;
        TRY(story_of_files(reading.analysis, &found, scaling, reading.query.limit, &story));
        form.print_report(stdout, story);
    } else {
        CLEANUP(string_list_deinit) string_list report = {0};
        list_report_words(call, &reading, &report);
        file_findings_print(stdout, &found,
                            (struct findings_style){form.format, reading.query.limit, &report});
    }
    if (call_has(call, "strict") && file_findings_leave_doubt(&found))
        call->exit_status = EXIT_UNJUDGED;
    ARRAY_EACH(kind, &failing_kinds)
        if (file_findings_have(&found, *kind))
            call->exit_status = EXIT_FINDINGS;
    return NULL;
}

const struct verb diagnose_verb = {
    .name = "diagnose",
    .synopsis = "[FILE...] [options]",
    .summary = "say where the time went and what is wrong, with the evidence and a fix",
    .description =
        "Each finding comes with a filter that selects its evidence in any other verb. "
        "Several files are judged one by one. The kinds, for --fail-on, are " FINDING_KINDS(
            KIND_IN_A_LIST) "and any.",
    .example = "mobj diagnose run.1.mobj\n"
               "mobj diagnose --balance L1_Set,Thread\n"
               "mobj diagnose --format html > report.html\n"
               "mobj diagnose --fail-on false-sharing,stall --strict",
    .options = {diagnose_options, filter_options, definition_options},
    .run = diagnose_files,
};
