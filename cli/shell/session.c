#include "shell/session.h"

#include "base/text_decoder.h"
#include "grammar/lines.h"
#include "query/objects/objects.h"
#include "query/objects/rc_files.h"

#include <string.h>

enum {
    SCRIPT_DEPTH_LIMIT = 16
};

void session_init(struct session *session, struct reading *reading) {
    *session = (struct session){
        .reading = reading, .settings = reading->query, .format = reading->format, .out = stdout};
    session_select(session, (struct viewpoint){reading->filter, "", ""});
}

struct error *session_close(struct session *session) {
    ARRAY_EACH(viewpoint, &session->history)
        viewpoint_deinit(viewpoint);
    ARRAY_FREE(&session->history);
    free(session->filter);
    free(session->metrics);
    free(session->sort);
    table_deinit(&session->last);
    return run_outfile(session, "-");
}

void session_list_words(const struct session *session, string_list *words) {
    for (const struct command *command = commands; command->name; command++)
        ARRAY_PUSH(words, copy_string(command->name));
    for (const struct directive *directive = rc_directives; directive->name; directive++)
        ARRAY_PUSH(words, copy_string(directive->name));
    const struct objects *objects = analysis_objects(session->reading->analysis);
    for (size_t i = 0; i < objects_count(objects); i++)
        ARRAY_PUSH(words, copy_string(objects_at(objects, i)->name));
}

// An exact name wins, the same in another case next, and else any prefix that is unique.
static struct error *resolve(const string_list *words, const struct line *line, size_t *index) {
    for (int pass = 0; pass < 2; pass++)
        for (*index = 0; *index < words->count; ++*index)
            if ((pass ? strcasecmp : strcmp)(words->items[*index], line->command) == 0)
                return NULL;
    AUTO_TEXT struct text candidates = {0};
    struct nearest nearest = {.word = line->command};
    size_t count = 0;
    for (size_t i = 0; i < words->count; i++) {
        nearest_offer(&nearest, words->items[i]);
        if (strncasecmp(words->items[i], line->command, strlen(line->command)) != 0)
            continue;
        text_format(&candidates, "%s%s", count++ ? ", " : "", words->items[i]);
        *index = i;
    }
    if (count == 1)
        return NULL;
    if (count)
        return source_error(&line->source, line->command_span, "this may mean %s",
                            candidates.bytes);
    return source_error(&line->source, line->command_span,
                        "no command or object has this name; %s%s%s`help` lists them",
                        nearest.best ? "did you mean " : "", nearest.best ?: "",
                        nearest.best ? "? " : "");
}

static struct error *run_command(struct session *session, const struct command *command,
                                 const char *arguments) {
    if (*arguments && !command->arguments)
        return error_usage("%s takes nothing after it", command->name);
    if (!*arguments && command->arguments && command->arguments[0] != '[')
        return error_usage("%s needs %s", command->name, command->arguments);
    return command->run(session, arguments);
}

static struct error *run_word(struct session *session, const char *word, const struct line *line) {
    for (const struct command *command = commands; command->name; command++)
        if (strcmp(command->name, word) == 0)
            return run_command(session, command, line->arguments);
    for (const struct directive *directive = rc_directives; directive->name; directive++)
        if (strcmp(directive->name, word) == 0)
            return objects_run(analysis_objects(session->reading->analysis), word, line->arguments,
                               "the shell");
    if (*line->arguments && line->arguments[0] != ',')
        return error_usage("an object's name takes nothing after it; for several, write %s,%s",
                           word, line->arguments);
    AUTO_FREE char *objects = format_string("%s%s", word, line->arguments);
    return run_object(session, objects);
}

static struct error *run_line(struct session *session, const struct line *line) {
    CLEANUP(string_list_deinit) string_list words = {0};
    session_list_words(session, &words);
    struct error *error;
    if (strchr(line->command, ',')) {
        error = run_object(session, line->source.text + line->command_span.start);
    } else {
        size_t index;
        TRY(resolve(&words, line, &index));
        error = run_word(session, words.items[index], line);
    }
    say_warnings(session->reading->analysis);
    return line->source.file ? error_prefix(error, "%s:%zu", line->source.file, line->source.line)
                             : error;
}

struct error *session_run(struct session *session, const char *file, const char *text,
                          size_t size) {
    CLEANUP(line_reader_cleanup) struct line_reader *reader = NULL;
    TRY(line_reader_create(file, text, size, &reader));
    while (!session->has_quit) {
        struct line line;
        TRY(line_reader_next(reader, &line));
        if (!line.command)
            break;
        TRY(run_line(session, &line));
        if (fflush(session->out))
            return error_errno("cannot write the output");
    }
    return NULL;
}

struct error *run_script(struct session *session, const char *arguments) {
    if (session->script_depth == SCRIPT_DEPTH_LIMIT)
        return error_usage("scripts nest deeper than %d; does one run itself?", SCRIPT_DEPTH_LIMIT);
    AUTO_FREE char *path = unquoted_copy(arguments);
    bool is_stdin = strcmp(path, "-") == 0;
    AUTO_TEXT struct text text = {0};
    TRY(is_stdin ? text_read_descriptor(&text, 0, "stdin", LINES_FILE_LIMIT)
                 : text_read_file(&text, path, LINES_FILE_LIMIT));
    TRY(text_decode(&text));
    session->script_depth++;
    struct error *error =
        session_run(session, is_stdin ? "stdin" : path, text_string(&text), text.length);
    session->script_depth--;
    return error;
}

static void add_help(struct grid *grid, const char *wanted, const char *name, const char *arguments,
                     const char *help) {
    if (!starts_with(name, wanted))
        return;
    grid_add(grid, "%s %s", name, arguments ?: "");
    grid_add(grid, "%s", help);
}

struct error *run_help(struct session *session, const char *arguments) {
    AUTO_GRID struct grid grid = {.alignment = "ll", .headless = true};
    for (const struct command *command = commands; command->name; command++)
        add_help(&grid, arguments, command->name, command->arguments, command->help);
    for (const struct directive *directive = rc_directives; directive->name; directive++)
        add_help(&grid, arguments, directive->name, directive->arguments, directive->help);
    if (!grid.cells.count)
        return error_usage("no command starts with '%s'; `help` lists them all", arguments);
    grid_print(session->out, &grid, FORMAT_TEXT);
    return NULL;
}

struct error *run_quit(struct session *session, const char *arguments) {
    (void)arguments;
    session->has_quit = true;
    return NULL;
}
