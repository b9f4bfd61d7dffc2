// The shell at a terminal: line editing, history and completion through libedit.
#include "shell/session.h"

#include "expr/tokens.h"
#include "query/objects/objects.h"

#include <ctype.h>
#include <errno.h>
#include <histedit.h>
#include <locale.h>
#include <signal.h>
#include <string.h>

enum {
    HISTORY_LINES = 1000
};

struct conversation {
    struct session *session;
    bool is_continued; // the line before ended in a backslash
};

static struct conversation *conversation_of(EditLine *editor) {
    void *conversation = NULL;
    el_get(editor, EL_CLIENTDATA, &conversation);
    return conversation;
}

static const char *prompt(EditLine *editor) {
    return conversation_of(editor)->is_continued ? "> " : "(mobj) ";
}

static bool is_one_of(const char *line, const char *const *names) {
    size_t length = strcspn(line, " \t");
    for (; *names; names++)
        if (strncmp(line, *names, length) == 0)
            return true;
    return false;
}

// The words that may follow the command with which `line` starts.
static void list_arguments(const struct session *session, const char *line, string_list *words) {
    struct analysis *analysis = session->reading->analysis;
    const struct catalog *catalog = analysis_catalog(analysis);
    if (is_one_of(line, (const char *const[]){"source", "disasm", "fsingle", "csingle",
                                              "callers-callees", NULL})) {
        for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FUNCTIONS); id++)
            ARRAY_PUSH(words, printable_copy(catalog_function(catalog, id)->name));
    } else if (is_one_of(line, (const char *const[]){"data_single", "data_layout", NULL})) {
        for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_VARIABLES); id++)
            ARRAY_PUSH(words, printable_copy(catalog_variable(catalog, id)->name));
    } else if (is_one_of(line,
                         (const char *const[]){"metrics", "sort", "dmetrics", "dsort", NULL})) {
        size_t count;
        const struct metric_description *metrics = analysis_metrics(analysis, &count);
        for (size_t i = 0; i < count; i++)
            ARRAY_PUSH(words, printable_copy(metrics[i].name));
    } else if (is_one_of(line, (const char *const[]){"help", NULL})) {
        session_list_words(session, words);
    } else {
        EACH(token, tokens, TOKEN_COUNT)
            ARRAY_PUSH(words, copy_string(token->name));
        const struct objects *objects = analysis_objects(analysis);
        for (size_t i = 0; i < objects_count(objects); i++)
            ARRAY_PUSH(words, copy_string(objects_at(objects, i)->name));
    }
}

static unsigned char complete(EditLine *editor, int key) {
    (void)key;
    const struct session *session = conversation_of(editor)->session;
    const LineInfo *info = el_line(editor);
    AUTO_FREE char *typed = copy_substring(info->buffer, (size_t)(info->cursor - info->buffer));
    const char *line = typed + strspn(typed, " \t"), *word = line + strlen(line);
    while (word > line && (isalnum((unsigned char)word[-1]) || word[-1] == '_' || word[-1] == '-'))
        word--;
    CLEANUP(string_list_deinit) string_list words = {0};
    if (strpbrk(line, " \t"))
        list_arguments(session, line, &words);
    else
        session_list_words(session, &words);

    AUTO_TEXT struct text choices = {0};
    const char *first = NULL;
    size_t common = 0, length = strlen(word);
    bool is_unique = true;
    ARRAY_EACH(candidate, &words) {
        if (strncasecmp(*candidate, word, length) != 0)
            continue;
        if (!first)
            common = strlen(first = *candidate);
        while (strncasecmp(first, *candidate, common) != 0)
            common--;
        is_unique &= strcasecmp(first, *candidate) == 0;
        text_format(&choices, "%s ", *candidate);
    }
    if (!first)
        return CC_REFRESH_BEEP;
    if (common == length && !is_unique) {
        putchar('\n');
        print_wrapped(stdout, choices.bytes, 0, terminal_width(stdout) - 1);
        return CC_REDISPLAY;
    }
    AUTO_FREE char *completed = copy_substring(first, common);
    el_deletestr(editor, (int)length);
    el_insertstr(editor, completed);
    return CC_REFRESH;
}

static void ignore_interrupt(int number) {
    (void)number;
}

// Appends a line, or several where they are continued. False at the end of the input.
static bool read_command(EditLine *editor, struct text *command) {
    struct conversation *conversation = conversation_of(editor);
    // Ctrl-C drops the line that is being typed; at other times it ends mobj.
    struct sigaction before;
    sigaction(SIGINT, &(struct sigaction){.sa_handler = ignore_interrupt}, &before);
    const char *line;
    int count;
    conversation->is_continued = false;
    do {
        line = el_gets(editor, &count);
        text_add(command, line ?: "");
        conversation->is_continued = line && ends_with(line, "\\\n");
    } while (conversation->is_continued);
    bool was_interrupted = !line && count < 0 && errno == EINTR;
    sigaction(SIGINT, &before, NULL);
    if (!line) {
        text_deinit(command);
        putchar('\n');
    }
    return line || was_interrupted;
}

void session_converse(struct session *session) {
    setlocale(LC_CTYPE, "");
    struct conversation conversation = {session};
    AUTO_FREE char *history_path =
        getenv("HOME") ? format_string("%s/.mobj_history", getenv("HOME")) : NULL;
    History *lines = history_init();
    HistEvent event;
    history(lines, &event, H_SETSIZE, HISTORY_LINES);
    history(lines, &event, H_SETUNIQUE, 1);
    if (history_path)
        history(lines, &event, H_LOAD, history_path);
    EditLine *editor = el_init("mobj", stdin, stdout, stderr);
    el_set(editor, EL_CLIENTDATA, &conversation);
    el_set(editor, EL_EDITOR, "emacs");
    el_set(editor, EL_PROMPT, prompt);
    el_set(editor, EL_HIST, history, lines);
    el_set(editor, EL_ADDFN, "complete", "complete a name", complete);
    el_set(editor, EL_BIND, "^I", "complete", NULL);
    el_set(editor, EL_BIND, "^R", "em-inc-search-prev", NULL);

    puts("Type an object's name, such as VA_Line, for its table; then `set row 1`. `help` has the "
         "rest.");
    while (!session->has_quit) {
        if (*session->filter)
            print_filter(stdout, session->filter);
        AUTO_TEXT struct text command = {0};
        if (!read_command(editor, &command))
            break;
        if (command.length <= 1)
            continue;
        history(lines, &event, H_ENTER, command.bytes);
        if (history_path)
            history(lines, &event, H_SAVE, history_path);
        CLEANUP(error_cleanup)
        struct error *error = session_run(session, NULL, command.bytes, command.length);
        if (error)
            say("%s", error->message);
    }
    el_end(editor);
    history_end(lines);
}
