#include "query/objects/startup.h"

#include "base/embedded.h"
#include "base/same_file.h"
#include "query/objects/rc_files.h"
#include "store/facts.h"
#include "store/geometry.h"

#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>

#define STARTUP_FILE ".er.rc"

enum {
    CACHE_LEVELS = 3
};

extern const struct embedded_file rc_files[];

static bool is_recorded(uint64_t number) {
    return number && number != NO_NUMBER;
}

static uint64_t set_count(const struct cache_row *cache) {
    if (is_recorded(cache->sets))
        return cache->sets;
    return is_recorded(cache->size) && is_recorded(cache->ways)
               ? cache->size / cache->ways / cache->line_size
               : 0;
}

// A cache whose ways are no larger than a page is indexed alike by both addresses, and the virtual
// one needs no privilege. Returns NULL when the geometry is not known.
static char *set_expression(const struct cache_row *cache, uint64_t page_size) {
    if (!is_recorded(cache->line_size) || !set_count(cache))
        return NULL;
    uint64_t sets = set_count(cache), line = cache->line_size;
    bool is_binary = __builtin_popcountll(sets) == 1 && __builtin_popcountll(line) == 1;
    if (!is_binary)
        return format_string("PADDR/%" PRIu64 "%%%" PRIu64, line, sets);
    return format_string("(%s>>%d)&0x%" PRIx64, sets <= page_size / line ? "VADDR" : "PADDR",
                         __builtin_ctzll(line), sets - 1);
}

// The file's first cache of the level; NULL when there is none.
static char *level_expression(const struct catalog *catalog, uint64_t expid, uint64_t level) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_CACHES); id++) {
        const struct cache_row *cache = catalog_cache(catalog, id);
        if (cache->experiment == expid && cache->level == level)
            return set_expression(cache, fact_number(catalog, expid, FACT_PAGE_SIZE, 4096));
    }
    return NULL;
}

// Files from unlike machines each keep their own geometry. Leaves `text` empty when none has one.
static void add_level(const struct experiment *experiment, uint64_t level, struct text *text) {
    size_t files = experiment_file_count(experiment);
    AUTO_FREE char *current = NULL;
    for (uint64_t expid = 1; expid <= files; expid++) {
        AUTO_FREE char *next = level_expression(experiment_catalog(experiment), expid, level);
        if (expid > 1 && strcmp(current ? current : "", next ? next : "") != 0)
            text_format(text, "EXPID<%" PRIu64 " ? %s : ", expid, current ? current : "-1");
        free(current);
        current = TAKE(next);
    }
    if (current || text->length)
        text_add(text, current ? current : "-1");
}

static struct error *load_geometry(struct objects *objects, const struct experiment *experiment) {
    for (unsigned level = 1; experiment && level <= CACHE_LEVELS; level++) {
        AUTO_TEXT struct text expression = {0};
        add_level(experiment, level, &expression);
        if (!expression.length)
            continue;
        AUTO_FREE char *definition =
            format_string("L%u_Set %s \"level %u cache set%s\"", level, expression.bytes, level,
                          level == 3 ? "; nominal, since a sliced L3 hashes addresses" : "");
        TRY(objects_define(objects, definition, "cache geometry"));
    }
    return NULL;
}

static struct error *load_defaults(struct objects *objects, const struct experiment *experiment) {
    for (const struct embedded_file *file = rc_files; file->name; file++)
        if (!strcmp(file->name, "default.er.rc"))
            TRY(objects_load_text(objects, "built in", file->bytes, file->size));
    TRY(load_geometry(objects, experiment));
    objects_mark_built_in(objects);
    return NULL;
}

// Only regular files are read: a checkout could make ./.er.rc a pipe or a link to a terminal.
static struct error *load_startup_files(struct objects *objects) {
    const char *home = getenv("HOME");
    AUTO_FREE char *home_path = format_string("%s/" STARTUP_FILE, home ? home : "");
    struct stat at_home, here;
    bool has_home = home && !stat(home_path, &at_home) && S_ISREG(at_home.st_mode);
    if (has_home)
        TRY(objects_load_file(objects, home_path));
    if (stat(STARTUP_FILE, &here) || !S_ISREG(here.st_mode) ||
        (has_home && same_file(&here, &at_home)))
        return NULL;
    return objects_load_file(objects, "./" STARTUP_FILE);
}

static struct error *load_option(struct objects *objects, const struct definition_source *option) {
    if (option->kind == DEFINITION_RC_FILE)
        return objects_load_file(objects, option->text);
    if (option->kind == DEFINITION_MACHINE)
        return objects_load_model(objects, option->text);
    return objects_define(objects, option->text, "--define");
}

struct error *objects_start(const struct experiment *experiment,
                            const struct definition_source *definitions, size_t count,
                            bool with_startup_files, string_list *warnings, struct objects **out) {
    CLEANUP(objects_cleanup) struct objects *objects = objects_create(experiment, warnings);
    TRY(load_defaults(objects, experiment));
    if (with_startup_files)
        TRY(load_startup_files(objects));
    for (size_t i = 0; i < count; i++)
        TRY(load_option(objects, &definitions[i]));
    *out = TAKE(objects);
    return NULL;
}
