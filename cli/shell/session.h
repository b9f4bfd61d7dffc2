// A shell session: its state, and the commands that work on it.
#pragma once

#include "query/filter.h"
#include "reading.h"

struct viewpoint { // what undo and redo step through
    char *filter;
    char *threads, *cpus; // the clauses of thread_select and cpu_select; "" for all
};

struct session {
    struct reading *reading;
    ARRAY(struct viewpoint) history;
    size_t position; // of the current viewpoint in the history
    char *filter;    // all of the current viewpoint, as one expression
    char *metrics, *sort;
    struct query settings; // points to the three above
    enum output_format format;
    FILE *out;
    struct table last; // whose rows `set row` and its like refer to
    unsigned script_depth;
    bool may_overwrite, has_quit;
};

void session_init(struct session *session, struct reading *reading);
MUST_CHECK struct error *session_close(struct session *session); // fails if output was lost

// Runs every line of a text, and stops at the first error. `file` is NULL for typed text.
MUST_CHECK struct error *session_run(struct session *session, const char *file, const char *text,
                                     size_t size);

typedef struct error *command_runner(struct session *session, const char *arguments);

struct command {
    const char *name;
    const char *arguments; // as help shows them; NULL for none. Brackets make them optional
    const char *help;
    command_runner *run;
};

extern const struct command commands[]; // a NULL name ends it

// Every word that can start a line: commands, rc directives and objects.
void session_list_words(const struct session *session, string_list *words);

// selection.c
void session_select(struct session *session, struct viewpoint viewpoint); // copies it
void viewpoint_deinit(struct viewpoint *viewpoint);
MUST_CHECK command_runner run_set, run_and, run_or, run_filters, run_clear, run_undo, run_redo,
    run_thread_select, run_cpu_select;

// reports.c
MUST_CHECK command_runner run_object, run_data_objects, run_data_single, run_data_layout,
    run_functions, run_fsingle, run_callers, run_calltree, run_lines, run_pcs, run_source,
    run_disasm, run_thread_list, run_cpu_list, run_timeline, run_diagnose, run_header, run_overview;

// settings.c
MUST_CHECK command_runner run_metrics, run_sort, run_limit, run_printmode, run_outfile,
    run_metric_list, run_object_list, run_describe;

// session.c
MUST_CHECK command_runner run_script, run_help, run_quit;

// terminal.c: reads lines with editing, history and completion until the user quits.
void session_converse(struct session *session);
