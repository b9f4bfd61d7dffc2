#include "reading.h"

#include "during.h"
#include "importing.h"
#include "query/filter.h"
#include "query/notes.h"
#include "temporary.h"

#include <dirent.h>
#include <string.h>
#include <sys/stat.h>

enum {
    DEFAULT_LIMIT = 20
};

const struct option_spec definition_options[] = {
    {"rc", "FILE", "load object definitions from an rc file"},
    {"define", "'NAME EXPR'", "define an object"},
    {"machine", "MODEL", "load a machine model, such as ultrasparc-t1"},
    {0},
};

const struct option_spec filter_options[] = {
    {"set", "EXPR", "replace the filter; these apply from left to right"},
    {"and", "EXPR", "narrow the filter"},
    {"or", "EXPR", "widen the filter"},
    {"filter", "EXPR", "the same as --and"},
    {"during", "FROM..TO", "keep this time alone, such as 0.5..2; waits are cut at its ends"},
    {0},
};

const struct option_spec format_options[] = {
    {"format", "text|csv|json", "the form of the output"},
    {0},
};

const struct option_spec table_options[] = {
    {"metrics", "LIST", "what to measure, such as mem,samples,threads or i.cpu"},
    {"sort", "METRIC|name", "the order of the rows"},
    {"reverse", NULL, "turn that order round"},
    {"limit", "N", "how many rows to show (20); 0 is all"},
    {"format", "text|csv|json", "the form of the output"},
    {0},
};

static struct error *find_newest(string_list *files) {
    DIR *folder = opendir(".");
    if (!folder)
        return error_errno("cannot list this folder");
    char *newest = NULL;
    struct timespec newest_time = {0};
    for (struct dirent *entry; (entry = readdir(folder));) {
        struct stat status;
        if (!ends_with(entry->d_name, ".mobj") || stat(entry->d_name, &status) ||
            !S_ISREG(status.st_mode))
            continue;
        int order = !newest ? 1
                            : THREE_WAY(status.st_mtim.tv_sec, newest_time.tv_sec)
                               ?: THREE_WAY(status.st_mtim.tv_nsec, newest_time.tv_nsec)
                               ?: strverscmp(entry->d_name, newest);
        if (order > 0) {
            free(newest);
            newest = copy_string(entry->d_name);
            newest_time = status.st_mtim;
        }
    }
    closedir(folder);
    if (!newest)
        return error_new(
            "there is no .mobj file here; name one, or make one with `mobj record -- COMMAND`");
    ARRAY_PUSH(files, newest);
    say("reading %s", newest);
    return NULL;
}

static int is_experiment(const struct dirent *entry) {
    return ends_with(entry->d_name, ".mobj");
}

// A folder stands for the experiments in it.
static struct error *add_files(const char *path, string_list *files) {
    AUTO_FREE struct dirent **entries = NULL;
    int count = is_perf_data(path) ? -1 : scandir(path, &entries, is_experiment, versionsort);
    if (count < 0)
        ARRAY_PUSH(files, copy_string(path));
    for (int i = 0; i < count; i++) {
        ARRAY_PUSH(files, format_string("%s%s%s", path, ends_with(path, "/") ? "" : "/",
                                        entries[i]->d_name));
        free(entries[i]);
    }
    return count ? NULL : error_new("%s is a folder with no .mobj file in it", path);
}

// A perf.data is imported into a file that lasts as long as the process.
static struct error *experiment_path_for(const char *file, const char **path) {
    *path = file;
    if (!is_perf_data(file))
        return NULL;
    *path = temporary_path(file_name_of(file));
    if (!*path)
        return error_errno("cannot make a temporary folder to import %s into; set TMPDIR", file);
    return import_file(file, *path, false, &(struct import_result){0});
}

struct error *reading_open_alone(const char *file, struct analysis **analysis) {
    const char *path;
    TRY(experiment_path_for(file, &path));
    return analysis_open(&(struct analysis_options){&path, 1}, analysis);
}

static struct error *open_analysis(const struct call *call, struct reading *reading) {
    static const char *const names[] = {[DEFINITION_RC_FILE] = "rc",
                                        [DEFINITION_MACHINE] = "machine",
                                        [DEFINITION_OBJECT] = "define"};
    AUTO_ARRAY ARRAY(struct definition_source) definitions = {0};
    ARRAY_EACH(option, &call->options)
        for (enum definition_kind kind = 0; kind < COUNT_OF(names); kind++)
            if (strcmp(option->name, names[kind]) == 0)
                ARRAY_PUSH(&definitions, (struct definition_source){kind, option->value});
    AUTO_FREE const char **paths = allocate(reading->files.count, sizeof *paths);
    for (size_t i = 0; i < reading->files.count; i++)
        TRY(experiment_path_for(reading->files.items[i], &paths[i]));
    struct analysis_options options = {paths, reading->files.count, definitions.items,
                                       definitions.count};
    TRY(analysis_open(&options, &reading->analysis));
    for (size_t i = 0; i < reading->files.count; i++)
        experiment_rename(analysis_experiment(reading->analysis), i + 1, reading->files.items[i]);
    return clip_during(analysis_experiment(reading->analysis), call_value(call, "during"));
}

static struct error *read_filter(const struct call *call, struct reading *reading) {
    static const enum filter_operator operators[] = {FILTER_SET, FILTER_AND, FILTER_OR, FILTER_AND};
    reading->filter = copy_string("");
    ARRAY_EACH(option, &call->options)
        for (size_t i = 0; i < COUNT_OF(operators); i++) {
            if (strcmp(option->name, filter_options[i].name) != 0)
                continue;
            // Checked alone, so that `1) || (1` is an error and the caret points into what was
            // typed.
            TRY(analysis_check(reading->analysis, option->value));
            AUTO_FREE char *before = reading->filter;
            reading->filter = filter_compose(before, operators[i], option->value);
        }
    reading->query.filter = reading->filter;
    return NULL;
}

struct error *reading_open_definitions(const struct call *call, struct reading *reading) {
    uint64_t limit = DEFAULT_LIMIT;
    TRY(call_number(call, "limit", 0, UINT32_MAX, &limit));
    reading->query = (struct query){.metrics = call_value(call, "metrics"),
                                    .sort = call_value(call, "sort"),
                                    .reverse = call_has(call, "reverse"),
                                    .limit = limit};
    int format = FORMAT_TEXT;
    if (!reading->has_own_formats)
        TRY(call_choice(call, "format", format_names, &format));
    reading->format = (enum output_format)format;
    TRY(open_analysis(call, reading));
    struct error *error = read_filter(call, reading);
    say_warnings(reading->analysis);
    return error;
}

struct error *reading_open(const struct call *call, char *const *paths, size_t count,
                           struct reading *reading) {
    for (size_t i = 0; i < count; i++)
        TRY(add_files(paths[i], &reading->files));
    if (!count)
        TRY(find_newest(&reading->files));
    return reading_open_definitions(call, reading);
}

struct error *reading_reopen(const struct call *call, struct reading *reading) {
    struct analysis *before = reading->analysis;
    TRY(open_analysis(call, reading));
    analysis_destroy(before);
    string_list_deinit(analysis_warnings(reading->analysis));
    return NULL;
}

void reading_deinit(struct reading *reading) {
    if (reading->analysis) {
        say_warnings(reading->analysis);
        analysis_destroy(reading->analysis);
    }
    free(reading->filter);
    string_list_deinit(&reading->files);
}

void say_warnings(struct analysis *analysis) {
    string_list *warnings = analysis_warnings(analysis);
    ARRAY_EACH(warning, warnings)
        say("%s", *warning);
    string_list_deinit(warnings);
}

void say_missing_events(const struct analysis *analysis) {
    CLEANUP(string_list_deinit) string_list notes = {0};
    note_missing_events(analysis, &notes);
    print_notes(stderr, &notes, FORMAT_CSV);
}
