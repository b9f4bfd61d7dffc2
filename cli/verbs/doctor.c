// mobj doctor: what can be recorded here, and what would let the rest be.
#include "collect/checkup.h"
#include "output/output.h"
#include "verb.h"

static const struct option_spec doctor_options[] = {
    {"format", "text|json", "how to print it (text)"},
    {NULL},
};

static void print_json(const struct checkup *checkup) {
    json_t *checks = json_array();
    ARRAY_EACH(check, &checkup->checks)
        json_array_append_new(checks,
                              json_pack("{s:s, s:b, s:o, s:o}", "name", check->name, "works",
                                        check->works, "detail", json_name(check->detail), "remedy",
                                        json_name(check->remedy)));
    json_print(stdout, json_pack("{s:s?, s:o}", "source", checkup->source, "checks", checks));
}

static void print_text(const struct checkup *checkup) {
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
    if (checkup->source)
        printf("\n`mobj record` will use the %s source.\n", checkup->source);
    else
        printf("\nNo source works here, so `mobj record` cannot run.\n");
}

static struct error *run_doctor(struct call *call) {
    int is_json = 0;
    TRY(call_choice(call, "format", (const char *const[]){"text", "json", NULL}, &is_json));
    if (call->operand_count)
        return error_usage("doctor examines this machine, and takes no '%s'", call->operands[0]);
    CLEANUP(checkup_deinit) struct checkup checkup = checkup_run();
    (is_json ? print_json : print_text)(&checkup);
    call->exit_status = checkup.source ? EXIT_OK : EXIT_FAILED;
    return NULL;
}

const struct verb doctor_verb = {
    .name = "doctor",
    .synopsis = "[--format text|json]",
    .summary = "say what this machine and user can record, and how to get the rest",
    .description = "Each thing is tried. The exit status is 1 when no source of samples works.",
    .example = "mobj doctor\nsudo mobj doctor --format json",
    .options = {doctor_options},
    .run = run_doctor,
};
