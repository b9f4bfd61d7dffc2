#include "output/scaling.h"
#include "repeating.h"

#include <string.h>

enum {
    DEFAULT_ROUNDS = 5
};

static struct error *read_widths(const struct call *call, struct series *series) {
    AUTO_FREE char *list = call_list(call, "cpus");
    AUTO_ARRAY number_list counts = {0};
    for (char *rest = list, *item; (item = strsep(&rest, ","));) {
        uint64_t count;
        if (!parse_number(item, &count))
            return error_usage("--cpus takes numbers of CPUs, such as 1,2,4, not '%s'", item);
        ARRAY_PUSH(&counts, count);
    }
    return series_choose_widths(series, &counts);
}

static struct error *make_runs(const struct call *call, struct series *series,
                               struct repeating *repeating) {
    TRY(series_make_folder(series, call_value(call, "output")));
    AUTO_TEXT struct text counts = {0};
    ARRAY_EACH(width, &series->widths) {
        bool is_last = width == &series->widths.items[series->widths.count - 1];
        text_format(&counts, "%s%zu", !counts.length ? "" : is_last ? " and " : ", ", width->cpus);
    }
    say("the command will run %zu times, held to %s CPUs in turn; its output is not shown",
        series_run_count(series, repeating->rounds), text_string(&counts));
    return series_run(series, &repeating->runner, repeating->rounds);
}

static void say_where_kept(const struct series *series) {
    AUTO_TEXT struct text folder = {0};
    text_add_shell_word(&folder, series->folder);
    size_t count = series_file_count(series);
    say("kept %zu run%s in %s; next: mobj report %s --by Experiment,Function", count,
        count == 1 ? "" : "s", series->folder, text_string(&folder));
}

static struct error *run_scale(struct call *call) {
    if (!call->operand_count)
        return error_usage("scale takes a command, such as `mobj scale -- ./server --threads 8`");
    CLEANUP(series_deinit) struct series series = {.heap = call_has(call, "heap")};
    TRY(read_widths(call, &series));
    struct repeating repeating = {.rounds = DEFAULT_ROUNDS};
    TRY(repeating_start(&repeating, call, call->operands, 1));
    repeating_finish(&repeating, call, make_runs(call, &series, &repeating));
    if (!series_file_count(&series))
        return NULL;
    CLEANUP(scaling_deinit) struct scaling scaling = {0};
    struct error *error = scaling_judge(&scaling, &series);
    if (!error && !(call->exit_status && scaling.narrow == scaling.wide)) {
        scaling_print(stdout, &series, &scaling, repeating.format);
        error = scaling_save(&series, &scaling);
    }
    say_where_kept(&series);
    return error;
}

static const struct option_spec options[] = {
    {"cpus", "N,N...", "the numbers of CPUs to run on (1, 2, 4... and all)"},
    {"repeat", "N", "how many runs on each (5)"},
    {"output", "FOLDER", "where the experiments are kept (scale.N)", 'o'},
    {"heap", NULL, "follow allocations, to name heap blocks"},
    {0},
};

const struct verb scale_verb = {
    .name = "scale",
    .synopsis = "[options] [--] COMMAND...",
    .summary = "measure the speedup on more CPUs, and what each fix would gain",
    .description =
        "Records the command many times, held to 1, 2, 4... CPUs. Shows the speedup, where the "
        "rest of it is lost, and the share of CPU time that fixing each finding would save. Every "
        "run must do the same work, or print a rate for --work. {n} in the command is the number "
        "of CPUs.",
    .example = "mobj scale -- ./solver --threads 8 big.dat\n"
               "mobj scale --cpus 1,4,16 --work '([0-9.]+) ops/s' -- ./bench -t {n} --seconds 1",
    .options = {options, repeating_options},
    .operands_end_options = true,
    .run = run_scale,
};
