#include "query/objects/rc_files.h"

#include "base/embedded.h"
#include "base/text_decoder.h"
#include "grammar/lines.h"
#include "grammar/syntax.h"

#include <string.h>
#include <strings.h>
#include <sys/stat.h>

#define MODEL_SUFFIX ".ermm"

enum {
    MODELS_LIMIT = 16 // that one file loads, directly or not
};

extern const struct embedded_file rc_files[];

struct load { // of one file and the models that it names
    struct objects *objects;
    size_t models;
    const char *origin; // of every definition; NULL for each one's file and line
};

enum directive_id {
    MOBJ_DEFINE,
    INDXOBJ_DEFINE,
    MACHINEMODEL,
    DMETRICS,
    DSORT,
    EN_DESC,
    DIRECTIVE_COUNT
};

const struct directive rc_directives[DIRECTIVE_COUNT + 1] = {
    [MOBJ_DEFINE] = {"mobj_define", "NAME EXPR [\"summary\" [\"description\"]]",
                     "define an object"},
    [INDXOBJ_DEFINE] = {"indxobj_define", "NAME EXPR [\"summary\" [\"description\"]]",
                        "the same as mobj_define"},
    [MACHINEMODEL] = {"machinemodel", "MODEL", "load a machine's objects from MODEL.ermm"},
    [DMETRICS] = {"dmetrics", "METRIC[:METRIC...]", "set the default metrics"},
    [DSORT] = {"dsort", "METRIC", "set the default sort"},
    [EN_DESC] = {"en_desc", "on|off|=REGEX", "choose the descendant processes to read"},
};

static struct error *load_text(struct load *load, const char *name, const char *bytes, size_t size);

static struct error *load_file(struct load *load, const char *path) {
    AUTO_TEXT struct text text = {0};
    TRY(text_read_file(&text, path, LINES_FILE_LIMIT));
    TRY(text_decode(&text));
    return load_text(load, path, text_string(&text), text.length);
}

static bool is_regular_file(const char *path) {
    struct stat status;
    return !stat(path, &status) && S_ISREG(status.st_mode);
}

static char *find_model_file(const char *file) {
    if (is_regular_file(file))
        return copy_string(file);
    const char *home = getenv("HOME");
    AUTO_FREE char *path = format_string("%s/%s", home ? home : "", file);
    return home && is_regular_file(path) ? TAKE(path) : NULL;
}

static struct error *no_such_model(const char *model, const struct line *line) {
    AUTO_TEXT struct text text = {0};
    text_format(&text, "no machine model '%.200s' here or in the home folder; those built in are",
                model);
    const char *separator = " ";
    for (const struct embedded_file *file = rc_files; file->name; file++) {
        if (!ends_with(file->name, MODEL_SUFFIX))
            continue;
        text_format(&text, "%s%.*s", separator, (int)(strlen(file->name) - strlen(MODEL_SUFFIX)),
                    file->name);
        separator = ", ";
    }
    return line ? source_error(&line->source, line->arguments_span, "%s", text.bytes)
                : error_usage("%s", text.bytes);
}

// `line` is the directive that names the model, or NULL for an option.
static struct error *load_model(struct load *load, const char *model, const struct line *line) {
    if (++load->models > MODELS_LIMIT && line)
        return source_error(
            &line->source, line->arguments_span,
            "the limit is %d machine models from one file; does a model name itself?",
            MODELS_LIMIT);
    AUTO_FREE char *file =
        format_string("%s%s", model, ends_with(model, MODEL_SUFFIX) ? "" : MODEL_SUFFIX);
    AUTO_FREE char *path = find_model_file(file);
    if (path)
        return load_file(load, path);
    for (const struct embedded_file *built_in = rc_files; built_in->name; built_in++)
        if (!strcasecmp(built_in->name, file))
            return load_text(load, built_in->name, built_in->bytes, built_in->size);
    return no_such_model(model, line);
}

static struct error *choose_descendants(struct objects *objects, const struct line *line,
                                        const char *choice) {
    struct pattern *pattern = NULL;
    if (choice[0] == '=') {
        AUTO_FREE char *text = unquoted_copy(choice + 1 + strspn(choice + 1, " \t"));
        CLEANUP(error_cleanup) struct error *error = pattern_create(text, &pattern);
        if (error)
            return source_error(&line->source, line->arguments_span, "%s", error->message);
    } else if (strcasecmp(choice, "on") != 0 && strcasecmp(choice, "off") != 0) {
        return source_error(&line->source, line->arguments_span, "en_desc takes on, off or =REGEX");
    }
    struct rc_settings *settings = objects_settings(objects);
    pattern_destroy(settings->kept_descendants);
    settings->kept_descendants = pattern;
    settings->drops_descendants = strcasecmp(choice, "on") != 0;
    return NULL;
}

static struct error *run_directive(struct load *load, enum directive_id id,
                                   const struct line *line) {
    struct objects *objects = load->objects;
    if (!*line->arguments)
        return source_error(&line->source, line->arguments_span, "write %s %s",
                            rc_directives[id].name, rc_directives[id].arguments);
    if (id == MOBJ_DEFINE || id == INDXOBJ_DEFINE) {
        AUTO_FREE char *place = format_string("%s:%zu", line->source.file, line->source.line);
        return objects_define_at(objects, &line->source, line->arguments_span,
                                 load->origin ? load->origin : place);
    }
    AUTO_FREE char *argument = unquoted_copy(line->arguments);
    if (id == MACHINEMODEL) {
        const char *origin = TAKE(load->origin);
        struct error *error = load_model(load, argument, line);
        load->origin = origin;
        return error;
    }
    if (id == EN_DESC)
        return choose_descendants(objects, line, argument);
    struct rc_settings *settings = objects_settings(objects);
    char **setting = id == DMETRICS ? &settings->default_metrics : &settings->default_sort;
    free(*setting);
    *setting = TAKE(argument);
    return NULL;
}

// A slip of a letter or two is an error, since skipping it would silently lose a definition.
static const char *mistyped_directive(const char *command) {
    static const char *const lookalikes[] = {"metrics", "sort",      "cmetrics",
                                             "csort",   "gdmetrics", "dmetric_list"};
    for (size_t i = 0; i < COUNT_OF(lookalikes); i++)
        if (!strcasecmp(command, lookalikes[i]))
            return NULL;
    struct nearest nearest = {.word = command};
    for (const struct directive *directive = rc_directives; directive->name; directive++)
        nearest_offer(&nearest, directive->name);
    return nearest.distance <= 2 ? nearest.best : NULL;
}

static struct error *skip_foreign(struct objects *objects, const struct line *line) {
    const char *meant = mistyped_directive(line->command);
    if (meant)
        return source_error(&line->source, line->command_span,
                            "unknown directive '%s'; did you mean %s?", line->command, meant);
    AUTO_FREE char *word = copy_string(line->command);
    for (char *at = word; *at; at++)
        *at = *at == '-' && at > word    ? '_'
              : *at >= 'A' && *at <= 'Z' ? (char)(*at - 'A' + 'a')
                                         : *at;
    if (!is_name(word))
        return source_error(
            &line->source, line->command_span,
            "expected a directive such as mobj_define; to continue a line, end it with \\");
    AUTO_FREE char *file = printable_copy(line->source.file);
    objects_warn(
        objects, word,
        format_string("%s:%zu: skipped '%.80s', which is not a directive of mobj's rc files", file,
                      line->source.line, line->command));
    return NULL;
}

static struct error *run_line(struct load *load, const struct line *line) {
    for (enum directive_id id = 0; id < DIRECTIVE_COUNT; id++)
        if (!strcasecmp(line->command, rc_directives[id].name))
            return run_directive(load, id, line);
    return skip_foreign(load->objects, line);
}

static struct error *load_text(struct load *load, const char *name, const char *bytes,
                               size_t size) {
    CLEANUP(line_reader_cleanup) struct line_reader *reader = NULL;
    TRY(line_reader_create(name, bytes, size, &reader));
    for (struct line line;;) {
        TRY(line_reader_next(reader, &line));
        if (!line.command)
            return NULL;
        TRY(run_line(load, &line));
    }
}

struct error *objects_load_text(struct objects *objects, const char *origin, const char *bytes,
                                size_t size) {
    return load_text(&(struct load){objects, .origin = origin}, origin, bytes, size);
}

struct error *objects_load_file(struct objects *objects, const char *path) {
    return load_file(&(struct load){objects}, path);
}

struct error *objects_load_model(struct objects *objects, const char *model) {
    return load_model(&(struct load){objects}, model, NULL);
}

struct error *objects_run(struct objects *objects, const char *directive, const char *arguments,
                          const char *origin) {
    AUTO_FREE char *line = format_string("%s %s", directive, arguments);
    return objects_load_text(objects, origin, line, strlen(line));
}
