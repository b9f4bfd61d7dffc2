#include "repeating.h"

#include <sys/stat.h>
#include <unistd.h>

enum {
    MOST_ROUNDS = 1000,
    LINES_IN_A_LOG = 4, // of progress, where it cannot be written over
};

const struct option_spec repeating_options[] = {
    {"work", "REGEX", "for a program that runs for a fixed time: the rate of work in its output"},
    {"format", "text|json", "the form of the output"},
    {0},
};

static void show_progress(const char *run, size_t done, size_t planned) {
    AUTO_FREE char *title = printable_copy(run);
    if (isatty(STDERR_FILENO))
        fprintf(stderr, "\r\033[Kmobj: run %zu of %zu, %.50s", done + 1, planned, title);
    else if (done % max_u64(planned / LINES_IN_A_LOG, 1) == 0)
        say("run %zu of %zu, %s", done + 1, planned, run);
}

struct error *repeating_start(struct repeating *repeating, const struct call *call,
                              char *const *command, uint64_t least_rounds) {
    int is_json = 0;
    TRY(call_choice(call, "format", (const char *const[]){"text", "json", NULL}, &is_json));
    repeating->format = is_json ? FORMAT_JSON : FORMAT_TEXT;
    TRY(call_number(call, "repeat", least_rounds, MOST_ROUNDS, &repeating->rounds));
    return runner_init(&repeating->runner,
                       &(struct runner_options){command, call_value(call, "work"), show_progress});
}

void repeating_finish(struct repeating *repeating, struct call *call, struct error *error) {
    runner_deinit(&repeating->runner);
    if (isatty(STDERR_FILENO))
        fputs("\r\033[K", stderr);
    if (!error)
        return;
    say("%s", error->message);
    struct stat input;
    if (!repeating->runner.interruption && fstat(STDIN_FILENO, &input) == 0 &&
        S_ISFIFO(input.st_mode))
        say("the command gets no input from a pipe, as only one run could read it; use < FILE");
    int signal = repeating->runner.interruption;
    call->exit_status = signal                       ? 128 + signal
                        : error->kind == ERROR_USAGE ? EXIT_WRONG_CALL
                                                     : EXIT_FAILED;
    error_destroy(error);
}
