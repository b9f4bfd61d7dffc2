#include "measure/trials/table.h"
#include "measure/trying.h"
#include "output/scaling.h"
#include "reading.h"
#include "repeating.h"

enum {
    DEFAULT_ROUNDS = 8,
    MOST_TRIALS = 16,
    INDENT = 2
};

#define WIDE_INTERVAL 1.25 // the ratio of its ends

static const char *const difference_names[] = {
    [NO_MEASURABLE_DIFFERENCE] = "no measurable difference",
    [FASTER] = "faster",
    [SLOWER] = "slower",
};

static json_t *runs_json(const timing_list *runs) {
    json_t *json = json_timing(&runs->items[typical_run(runs, wall_per_work)]);
    json_t *each = json_array();
    ARRAY_EACH(run, runs)
        json_array_append_new(each, json_timing(run));
    json_object_set_new(json, "runs", each);
    return json;
}

static void print_json(const struct trying *trying, const string_list *notes) {
    json_t *trials = json_array();
    ARRAY_EACH(tried, &trying->trials) {
        json_t *json = json_pack(
            "{so ss sf sf so sf sb so}", "trial", json_name(tried->trial.name), "verdict",
            difference_names[tried->difference], "speedup", tried->speedup.value, "speedup_low",
            tried->speedup.low, "speedup_high", json_figure(tried->speedup.high), "gain",
            1 - tried->cpu_ratio.value, "took_effect", tried->trial.took_effect, "effect",
            json_name(text_string(&tried->trial.effect)));
        json_object_update_new(json, runs_json(&tried->runs));
        json_array_append_new(trials, json);
    }
    json_print(stdout,
               json_pack("{so so so so}", "trials", trials, "plain", runs_json(&trying->plain),
                         "repeat", json_count(trying->plain.count), "notes", json_names(notes)));
}

static void add_row(struct grid *grid, const char *name, const timing_list *runs) {
    const struct timing *typical = &runs->items[typical_run(runs, wall_per_work)];
    grid_add(grid, "%s", show_duration(typical->wall).text);
    grid_add(grid, "%s", show_duration(typical->cpu).text);
    grid_add_if(grid, typical->rate > 0, "%g", typical->rate);
    grid_add(grid, "%s", name);
}

static void print_verdict(const struct tried *tried) {
    AUTO_TEXT struct text line = {0}, effect = {0};
    struct estimate speedup = tried->speedup;
    text_add_printable(&line, tried->trial.name);
    if (tried->difference == FASTER)
        text_format(&line, ": %.2fx faster (%.2fx to %.2fx).", speedup.value, speedup.low,
                    speedup.high);
    else if (tried->difference == SLOWER)
        text_format(&line, ": %.2fx slower (%.2fx to %.2fx).", 1 / speedup.value, 1 / speedup.high,
                    1 / speedup.low);
    else
        text_format(&line, ": no measurable difference (a speedup of %.2fx to %.2fx).", speedup.low,
                    speedup.high);
    if (tried->difference == NO_MEASURABLE_DIFFERENCE && speedup.high > WIDE_INTERVAL * speedup.low)
        text_add(&line, " The runs vary widely; a larger --repeat would narrow that.");
    text_add(&effect, tried->trial.took_effect ? "" : "The trial did not take effect. ");
    text_add_printable(&effect, text_string(&tried->trial.effect));
    printf("\n%s\n%*s", text_string(&line), INDENT, "");
    print_wrapped(stdout, text_string(&effect), INDENT, terminal_width(stdout));
}

static void print_text(const struct trying *trying) {
    AUTO_GRID struct grid grid = {.alignment = "rrrl"};
    grid_add(&grid, "elapsed");
    grid_add(&grid, "cpu");
    grid_add_if(&grid, trying->plain.items[0].rate > 0, "rate");
    grid_add(&grid, "the median of %zu runs", trying->plain.count);
    add_row(&grid, "as it is", &trying->plain);
    ARRAY_EACH(tried, &trying->trials)
        add_row(&grid, tried->trial.name, &tried->runs);
    grid_print(stdout, &grid, FORMAT_TEXT);
    ARRAY_EACH(tried, &trying->trials)
        print_verdict(tried);
}

static void print_result(const struct trying *trying, enum output_format format) {
    CLEANUP(string_list_deinit) string_list notes = {0};
    if (trying_seems_fixed_in_time(trying))
        ARRAY_PUSH(&notes, copy_string("every run took the same time. If the program runs for a "
                                       "fixed time, give --work the rate that it prints."));
    if (format == FORMAT_JSON) {
        print_json(trying, &notes);
        return;
    }
    print_text(trying);
    print_notes(stdout, &notes, format);
}

static struct error *read_trials(const struct call *call, struct trying *trying) {
    if (call->operand_count < 2)
        return error_usage("try takes a trial and a command, such as `mobj try huge-pages -- "
                           "./server`; `mobj try --help` lists the trials");
    CLEANUP(string_list_deinit) string_list names = {0};
    CLEANUP(error_cleanup) struct error *gap = split_list(call->operands[0], &names);
    if (gap || names.count > MOST_TRIALS)
        return error_usage("name 1 to %d trials, parted by commas, such as huge-pages,pad-heap",
                           MOST_TRIALS);
    ARRAY_EACH(name, &names)
        TRY(trying_add(trying, *name));
    return NULL;
}

static struct error *run_try(struct call *call) {
    CLEANUP(trying_deinit) struct trying trying = {0};
    TRY(read_trials(call, &trying));
    struct repeating repeating = {.rounds = DEFAULT_ROUNDS};
    TRY(repeating_start(&repeating, call, call->operands + 1, 2));
    say("the command will run %zu times, as it is and changed by %s; its output is not shown",
        trying_run_count(&trying, repeating.rounds), call->operands[0]);
    repeating_finish(&repeating, call, trying_run(&trying, &repeating.runner, repeating.rounds));
    if (trying.plain.count >= 2)
        print_result(&trying, repeating.format);
    return NULL;
}

static const struct option_spec options[] = {
    {"repeat", "N", "how many timed runs of each kind (8)"},
    {0},
};

#define TRIAL_IN_HELP(id, help) "\n" help

const struct verb try_verb = {
    .name = "try",
    .synopsis = "TRIAL[,TRIAL...] [options] -- COMMAND...",
    .summary = "measure a remedy on the unmodified program",
    .description =
        "Runs the command many times, as it is and with each trial in turn, checks that the trial "
        "took effect, and gives the speedup with its 99% interval. The trials:" TRIAL_KINDS(
            TRIAL_IN_HELP),
    .example = "mobj try huge-pages -- ./solver big.dat\n"
               "mobj try pad-heap=pool.c:41,allocator=libjemalloc.so.2 -- ./server\n"
               "mobj try pin --work '([0-9.]+) ops/s' -- ./bench --seconds 1",
    .options = {options, repeating_options},
    .run = run_try,
};
