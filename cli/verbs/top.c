#include "base/clock.h"
#include "top/keys.h"
#include "top/recorder.h"
#include "top/screen.h"

#include <signal.h>

enum {
    MOST_ROWS = 200
};

#define DEFAULT_WINDOW (5 * SECOND)

static const int ending_signals[] = {SIGINT, SIGTERM, SIGHUP, SIGQUIT};
static volatile sig_atomic_t ending_signal;

static void note_ending(int number) {
    ending_signal = number;
}

static void take_signals(struct sigaction before[COUNT_OF(ending_signals)]) {
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &(struct sigaction){.sa_handler = note_ending}, &before[i]);
}

static void give_back_signals(const struct sigaction before[COUNT_OF(ending_signals)]) {
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++)
        sigaction(ending_signals[i], &before[i], NULL);
}

static void draw(const struct watch *watch, const struct recorder *recorder) {
    AUTO_FREE char *state = recorder->log && !recorder->pid
                                ? format_string("ended with status %d", recorder->status)
                                : copy_string(watch_is_live(watch) ? "recording" : "ended");
    screen_draw(watch, state, keys_help);
}

static void follow(struct watch *watch, struct recorder *recorder) {
    draw(watch, recorder);
    for (int key = NO_KEY; key != 'q' && !ending_signal; key = screen_key()) {
        bool has_just_ended = recorder->pid && recorder_has_ended(recorder);
        if (has_just_ended)
            watch->table_pace.due = 0;
        if (key != NO_KEY) {
            watch_tell(watch, key_press(watch, key));
            draw(watch, recorder);
        }
        if (watch_update(watch) || has_just_ended)
            draw(watch, recorder);
    }
}

static struct error *check_target(const struct call *call, bool records) {
    if (call->operands_before_dashes && records)
        return error_usage("give a file, --pid, or a command after --, but only one of them");
    if (!records && call->operand_count > 1)
        return error_usage("top watches one file; a command goes after --");
    for (const struct option_spec *option = recorder_options; !records && option->name; option++)
        if (call_has(call, option->name))
            return error_usage("--%s is for recording; give --pid, or a command after --",
                               option->name);
    return NULL;
}

static struct error *begin_watch(struct watch *watch, const struct call *call,
                                 const struct recorder *recorder) {
    char *recorded = (char *)recorder->path;
    TRY(reading_open(call, recorded ? &recorded : call->operands,
                     recorded ? 1 : call->operand_count, &watch->reading));
    AUTO_FREE char *by = call_list(call, "by");
    return watch_ask(watch, by ?: "Function", watch->reading.filter, watch->reading.query.metrics);
}

static struct error *run_top(struct call *call) {
    bool records = call->operand_count > call->operands_before_dashes || call_has(call, "pid") ||
                   call_has(call, "all");
    TRY(check_target(call, records));
    uint64_t window = DEFAULT_WINDOW;
    TRY(call_seconds(call, "window", &window));
    if (!window)
        return error_usage("--window takes a time above 0");
    CLEANUP(recorder_stop) struct recorder recorder = {0};
    CLEANUP(watch_deinit) struct watch watch = {call, .window = window, .most_rows = MOST_ROWS};
    CLEANUP(screen_cleanup) struct screen *screen = NULL;
    TRY(screen_open(&screen));
    if (records)
        TRY(recorder_start(&recorder, call));
    if (!records || recorder.path) {
        TRY(begin_watch(&watch, call, &recorder));
        struct sigaction before[COUNT_OF(ending_signals)];
        take_signals(before);
        follow(&watch, &recorder);
        give_back_signals(before);
    }
    call->exit_status = ending_signal ? 128 + ending_signal : recorder.status;
    return NULL;
}

static const struct option_spec options[] = {
    {"by", "OBJECT[,OBJECT...]", "what to group by at first (Function)"},
    {"metrics", "LIST", "what to measure"},
    {"window", "SECONDS", "how much of the recent past the table covers (5)"},
    {0},
};

const struct verb top_verb = {
    .name = "top",
    .synopsis = "[options] [--pid PID | FILE | -- COMMAND...]",
    .summary = "watch a program live: a table of the last seconds, under the current findings",
    .description = "Records the command or the process, or follows a file that is being recorded. "
                   "Tab and b change the object, a and o AND and OR the chosen row into the "
                   "filter, u undoes, s saves the recording and q quits, which ends a command. The "
                   "command's output is shown afterwards.",
    .example = "mobj top -- ./server --threads 8\n"
               "mobj top --pid 4711 --by Lock\n"
               "mobj top run.1.mobj",
    .options = {options, recorder_options, filter_options, definition_options},
    .run = run_top,
};
