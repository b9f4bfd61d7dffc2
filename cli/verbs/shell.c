#include "shell/session.h"

#include <string.h>
#include <unistd.h>

static struct error *run_lines_given(const struct call *call, struct session *session) {
    if (!call_has(call, "command") && !call_has(call, "script")) {
        if (!isatty(STDIN_FILENO))
            return run_script(session, "-");
        session_converse(session);
    }
    ARRAY_EACH(option, &call->options)
        if (strcmp(option->name, "command") == 0)
            TRY(session_run(session, NULL, option->value, strlen(option->value)));
        else if (strcmp(option->name, "script") == 0 && !session->has_quit)
            TRY(run_script(session, option->value));
    return NULL;
}

static struct error *run_shell(struct call *call) {
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, call->operand_count, &reading));
    struct session session;
    session_init(&session, &reading);
    session.may_overwrite = call_has(call, "force");
    struct error *error = run_lines_given(call, &session);
    return error_first(error, session_close(&session));
}

static const struct option_spec options[] = {
    {"command", "LINE", "run this line; may be given again", 'c'},
    {"script", "FILE", "run the lines of a file"},
    {"force", NULL, "let `outfile` replace a file that exists"},
    {0},
};

const struct verb shell_verb = {
    .name = "shell",
    .synopsis = "[FILE...] [-c LINE]... [--script FILE] [options]",
    .summary = "drill by hand: tables with numbered rows to SET, AND and OR from",
    .description =
        "Reads commands from the terminal, with history and completion; `help` lists "
        "them. The same lines run from -c, --script or a pipe, where the first error ends the run.",
    .example =
        "mobj shell run.1.mobj\nmobj shell run.1.mobj -c VA_Line -c 'set row 1' -c Vaddr,Thread",
    .options = {options, filter_options, table_options, definition_options},
    .run = run_shell,
};
