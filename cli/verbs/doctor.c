// mobj doctor: what can be recorded here, and what would let the rest be.
#include "collect/checkup.h"
#include "measure/selftest.h"
#include "output/output.h"
#include "temporary.h"
#include "verb.h"

static const struct option_spec doctor_options[] = {
    {"format", "text|json", "how to print it (text)"},
    {"selftest", NULL, "record a workload with known addresses through each source, and check it"},
    {NULL},
};

static const char *const outcome_names[] = {
    [SELFTEST_RIGHT] = "right", [SELFTEST_WRONG] = "wrong", [SELFTEST_NOT_GIVEN] = "not given"};

static json_t *results_to_json(const selftest_results *results) {
    json_t *list = json_array();
    ARRAY_EACH(result, results)
        json_array_append_new(list, json_pack("{s:s, s:s, s:s, s:o, s:o}", "source",
                                              source_names[result->source], "name", result->name,
                                              "outcome", outcome_names[result->outcome], "right",
                                              json_count(result->right), "samples",
                                              json_count(result->samples)));
    return list;
}

static void print_json(const struct checkup *checkup, const selftest_results *results) {
    json_t *checks = json_array();
    ARRAY_EACH(check, &checkup->checks)
        json_array_append_new(checks,
                              json_pack("{s:s, s:b, s:o, s:o}", "name", check->name, "works",
                                        check->works, "detail", json_name(check->detail), "remedy",
                                        json_name(check->remedy)));
    json_print(stdout, json_pack("{s:s?, s:o, s:o*}", "source", checkup->source, "checks", checks,
                                 "selftest", results->count ? results_to_json(results) : NULL));
}

static void print_results(const selftest_results *results) {
    AUTO_GRID struct grid grid = {.alignment = "llll"};
    grid_add(&grid, "Source");
    grid_add(&grid, "Self-test");
    grid_add(&grid, "Result");
    grid_add(&grid, "Samples that agree");
    ARRAY_EACH(result, results) {
        if (result->outcome == SELFTEST_NOT_GIVEN && !result->samples &&
            result->source != SOURCE_HARDWARE)
            continue;
        grid_add(&grid, "%s", source_names[result->source]);
        grid_add(&grid, "%s", result->title);
        grid_add(&grid, "%s", outcome_names[result->outcome]);
        grid_add(&grid, "%s of %s", show_count(result->right).text,
                 show_count(result->samples).text);
    }
    printf("\n");
    grid_print(stdout, &grid, FORMAT_TEXT);
}

static void print_text(const struct checkup *checkup, const selftest_results *results) {
    AUTO_GRID struct grid grid = {.alignment = "lll"};
    grid_add(&grid, "What");
    grid_add(&grid, "Works");
    grid_add(&grid, "How, or why not");
    ARRAY_EACH(check, &checkup->checks) {
        grid_add(&grid, "%s", check->title);
        grid_add(&grid, "%s", check->works ? "yes" : "no");
        grid_add(&grid, "%s", check->detail);
        if (!check->remedy)
            continue;
        grid_add(&grid, "%s", "");
        grid_add(&grid, "%s", "");
        grid_add(&grid, "%s: %s", check->works ? "for more" : "remedy", check->remedy);
    }
    grid_print(stdout, &grid, FORMAT_TEXT);
    if (results->count)
        print_results(results);
    if (checkup->source)
        printf("\n`mobj record` will use the %s source.\n", checkup->source);
    else
        printf("\nNo source works here, so `mobj record` cannot run.\n");
}

static struct error *test_sources(const struct checkup *checkup, selftest_results *results) {
    const char *path = temporary_path("selftest.mobj");
    if (!path)
        return error_errno("set TMPDIR: cannot make a temporary folder");
    ARRAY_EACH(check, &checkup->checks)
        if (check->works && check->source)
            TRY(error_prefix(selftest_source(check->source, path, results), "the %s source",
                             source_names[check->source]));
    return NULL;
}

static struct error *run_doctor(struct call *call) {
    int is_json = 0;
    TRY(call_choice(call, "format", (const char *const[]){"text", "json", NULL}, &is_json));
    if (call->operand_count)
        return error_usage("doctor examines this machine, and takes no '%s'", call->operands[0]);
    CLEANUP(checkup_deinit) struct checkup checkup = checkup_run();
    AUTO_ARRAY selftest_results results = {0};
    if (call_has(call, "selftest"))
        TRY(test_sources(&checkup, &results));
    (is_json ? print_json : print_text)(&checkup, &results);
    call->exit_status = checkup.source ? EXIT_OK : EXIT_FAILED;
    ARRAY_EACH(result, &results)
        if (result->outcome == SELFTEST_WRONG)
            call->exit_status = EXIT_FAILED;
    return NULL;
}

const struct verb doctor_verb = {
    .name = "doctor",
    .synopsis = "[--selftest] [--format text|json]",
    .summary = "say what this machine and user can record, and how to get the rest",
    .description = "Each thing is tried. The exit status is 1 when no source of samples works, or "
                   "the self-test finds one wrong.",
    .example = "mobj doctor\nsudo mobj doctor --selftest --format json",
    .options = {doctor_options},
    .run = run_doctor,
};
