#include "query/objects/objects.h"

#include "base/map.h"
#include "expr/lower.h"
#include "grammar/lines.h"
#include "grammar/parse.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

enum {
    DEFINITIONS_BYTES_LIMIT = 64 << 20,
    WARNINGS_LIMIT = 50, // waiting to be shown
};

struct objects {
    const struct experiment *experiment;
    ARRAY(struct object *) current;
    ARRAY(struct object *) all; // owns them
    struct map places;          // in `current`, by name
    size_t bytes;               // that the definitions hold
    string_list *warnings;
    struct map warned;
    struct rc_settings settings;
};

static void object_destroy(struct object *object) {
    free(object->name);
    free(object->expression);
    free(object->summary);
    free(object->description);
    free(object->origin);
    free(object->term);
    formula_destroy(object->formula);
    free(object);
}

DEFINE_CLEANUP(object)

struct objects *objects_create(const struct experiment *experiment, string_list *warnings) {
    struct objects *objects = NEW(struct objects);
    objects->experiment = experiment;
    objects->warnings = warnings;
    return objects;
}

void objects_destroy(struct objects *objects) {
    if (!objects)
        return;
    ARRAY_EACH(object, &objects->all)
        object_destroy(*object);
    ARRAY_FREE(&objects->all);
    ARRAY_FREE(&objects->current);
    map_deinit(&objects->places);
    map_deinit(&objects->warned);
    free(objects->settings.default_metrics);
    free(objects->settings.default_sort);
    pattern_destroy(objects->settings.kept_descendants);
    free(objects);
}

size_t objects_count(const struct objects *objects) {
    return objects->current.count;
}

const struct object *objects_at(const struct objects *objects, size_t index) {
    return objects->current.items[index];
}

static uint64_t hash_name(const char *name) {
    uint64_t hash = 0;
    for (; *name; name++)
        hash = hash_number(hash + (uint64_t)tolower((unsigned char)*name));
    return hash;
}

// Names of one hash take the subkeys 0, 1, 2... For a new name, `subkey` is the first free one.
static struct object **find_place(const struct objects *objects, const char *name,
                                  uint64_t *subkey) {
    struct map_entry *entry;
    for (*subkey = 0; (entry = map_find(&objects->places, hash_name(name), *subkey)); ++*subkey)
        if (!strcasecmp(objects->current.items[entry->number]->name, name))
            return &objects->current.items[entry->number];
    return NULL;
}

const struct object *objects_find(const struct objects *objects, const char *name) {
    uint64_t subkey;
    struct object **place = find_place(objects, name, &subkey);
    return place ? *place : NULL;
}

void objects_warn(struct objects *objects, const char *topic, char *message) {
    bool is_new = false;
    if (objects->warnings->count <= WARNINGS_LIMIT)
        map_insert(&objects->warned, hash_bytes(topic, strlen(topic)), 0, &is_new);
    if (is_new && objects->warnings->count == WARNINGS_LIMIT)
        ARRAY_PUSH(objects->warnings, copy_string("further warnings are not shown"));
    else if (is_new)
        ARRAY_PUSH(objects->warnings, TAKE(message));
    free(message);
}

static void warn(struct objects *objects, char *message) {
    objects_warn(objects, message, message);
}

static const struct formula *find_formula(void *objects, const char *name) {
    const struct object *object = objects_find(objects, name);
    return object ? object->formula : NULL;
}

static void offer_names(void *context, struct nearest *nearest) {
    const struct objects *objects = context;
    ARRAY_EACH(object, &objects->current)
        nearest_offer(nearest, (*object)->name);
}

static struct error *make_formula(struct objects *objects, const struct syntax *syntax,
                                  enum expr_role role, struct formula **out) {
    bool has_files = objects->experiment && experiment_file_count(objects->experiment);
    CLEANUP(string_list_deinit) string_list warnings = {0};
    struct formula_scope scope = {has_files ? experiment_catalog(objects->experiment) : NULL,
                                  find_formula, offer_names, objects, &warnings};
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    TRY(formula_create(syntax, &scope, &formula));
    ARRAY_EACH(warning, &warnings)
        warn(objects, TAKE(*warning));
    *out = role == ROLE_KEY ? formula_as_key(formula) : TAKE(formula);
    return NULL;
}

static struct span whole(const char *text) {
    return (struct span){0, (uint32_t)strnlen(text, LINE_LIMIT + 1)};
}

struct error *objects_formula(struct objects *objects, struct expr_request request,
                              struct formula **out) {
    const struct object *object =
        request.role == ROLE_KEY ? objects_find(objects, request.text) : NULL;
    if (object) {
        *out = formula_as_key(object->formula);
        return NULL;
    }
    struct source source = {.text = request.text};
    CLEANUP(syntax_deinit) struct syntax syntax = {0};
    TRY(syntax_parse(&source, whole(request.text), &syntax));
    return make_formula(objects, &syntax, request.role, out);
}

struct error *objects_compile(struct objects *objects, const struct expr_request *requests,
                              size_t count, struct expr **out) {
    AUTO_FREE struct formula **formulas = allocate(count + 1, sizeof *formulas);
    struct error *error = NULL;
    for (size_t i = 0; i < count && !error; i++)
        error = objects_formula(objects, requests[i], &formulas[i]);
    if (!error)
        *out = expr_create(objects->experiment, (const struct formula *const *)formulas, count);
    for (size_t i = 0; i < count; i++)
        formula_destroy(formulas[i]);
    return error;
}

static bool is_hidden(const struct object *object) {
    const struct token *token = token_find(object->name);
    uint64_t constant;
    if (!token)
        return constant_find(object->name, &constant);
    struct shape shape = formula_shape(object->formula);
    return shape.token != token || shape.divisor != 1 || shape.is_guarded;
}

// On one line, and without the backslashes before quotes.
static char *clean_copy(const struct source *source, struct span span) {
    char *text = source_copy(source, span), *to = text;
    for (const char *from = text; *from; from++) {
        bool is_space = isspace((unsigned char)*from);
        bool escapes = *from == '\\' && (from[1] == '"' || from[1] == '\'');
        if (!escapes && !(is_space && (to == text || to[-1] == ' ')))
            *to++ = is_space ? ' ' : *from;
    }
    to[to > text && to[-1] == ' ' ? -1 : 0] = 0;
    return text;
}

static struct error *check_room(const struct objects *objects, const struct source *source,
                                struct span name, const struct object *object) {
    if (strlen(object->name) > OBJECT_NAME_LIMIT)
        return source_error(source, name, "the name is longer than the limit of %d characters",
                            OBJECT_NAME_LIMIT);
    if (!is_name(object->name))
        return source_error(source, name, "a name is a letter or _, then letters, digits and _");
    if (objects->all.count >= OBJECTS_LIMIT)
        return source_error(source, name, "the limit is %d definitions of objects", OBJECTS_LIMIT);
    if (objects->bytes + formula_bytes(object->formula) > DEFINITIONS_BYTES_LIMIT)
        return source_error(source, name, "together the definitions pass the limit of %s",
                            show_bytes(DEFINITIONS_BYTES_LIMIT).text);
    return NULL;
}

static void add_current(struct objects *objects, struct object *object) {
    uint64_t subkey;
    find_place(objects, object->name, &subkey);
    map_insert(&objects->places, hash_name(object->name), subkey, NULL)->number =
        objects->current.count;
    ARRAY_PUSH(&objects->current, object);
}

static void install(struct objects *objects, struct object *object) {
    objects->bytes += formula_bytes(object->formula);
    ARRAY_PUSH(&objects->all, object);
    uint64_t subkey;
    struct object **place = find_place(objects, object->name, &subkey);
    if (!place) {
        add_current(objects, object);
        return;
    }
    object->replaced = *place;
    *place = object;
}

struct error *objects_define_at(struct objects *objects, const struct source *source,
                                struct span span, const char *origin) {
    CLEANUP(definition_deinit) struct definition definition = {0};
    TRY(definition_parse(source, span, &definition));
    CLEANUP(object_cleanup) struct object *object = NEW(struct object);
    object->name = source_copy(source, definition.name);
    TRY(make_formula(objects, &definition.syntax, ROLE_KEY, &object->formula));
    TRY(check_room(objects, source, definition.name, object));

    object->expression = clean_copy(source, definition.expression);
    object->summary = clean_copy(source, definition.summary);
    object->description = clean_copy(source, definition.description);
    object->origin = copy_string(origin);
    bool hidden = is_hidden(object);
    object->term = format_string(hidden ? "OBJECT(%s)" : "%s", object->name);
    if (hidden)
        warn(objects,
             source_message(source, definition.name,
                            "in an expression %s still means the %s of that name; write %s "
                            "there, or rename the object",
                            object->name, token_find(object->name) ? "token" : "constant",
                            object->term));
    install(objects, TAKE(object));
    return NULL;
}

struct error *objects_define(struct objects *objects, const char *definition, const char *origin) {
    struct source source = {.text = definition, .file = origin};
    return objects_define_at(objects, &source, whole(definition), origin);
}

struct error *objects_define_named(struct objects *objects, const char *name,
                                   const char *expression, const char *origin) {
    if (!is_name(name))
        return error_usage("an object's name has only letters, digits and _, starts with no digit, "
                           "and is no keyword");
    CLEANUP(formula_cleanup) struct formula *alone = NULL;
    TRY(objects_formula(objects, (struct expr_request){expression, ROLE_VALUE}, &alone));
    AUTO_FREE char *definition = format_string("%s %s", name, expression);
    return objects_define(objects, definition, origin);
}

static bool is_in_name(char letter) {
    return letter == '_' || isalnum((unsigned char)letter);
}

static bool mentions(const char *expression, const char *name) {
    for (const char *at = expression; (at = strcasestr(at, name)); at++)
        if ((at == expression || !is_in_name(at[-1])) && !is_in_name(at[strlen(name)]))
            return true;
    return false;
}

struct error *objects_remove(struct objects *objects, const struct object *object) {
    size_t index = objects->all.count - 1;
    for (; objects->all.items[index] != object; index--) {
        const struct object *later = objects->all.items[index];
        if (!later->is_removed && mentions(later->expression, object->term))
            return error_usage("%s uses %s; remove it first", later->name, object->name);
    }
    objects->all.items[index]->is_removed = true;
    size_t count = objects->current.count;
    objects->current.count = 0;
    map_deinit(&objects->places);
    objects->places = (struct map){0};
    for (size_t i = 0; i < count; i++) {
        struct object *kept = objects->current.items[i];
        if (kept != object)
            add_current(objects, kept);
        else if (object->replaced)
            add_current(objects, (struct object *)object->replaced);
    }
    return NULL;
}

void objects_mark_built_in(struct objects *objects) {
    ARRAY_EACH(object, &objects->all)
        (*object)->is_built_in = true;
}

struct rc_settings *objects_settings(struct objects *objects) {
    return &objects->settings;
}

const char *objects_default_metrics(const struct objects *objects) {
    return objects->settings.default_metrics;
}

const char *objects_default_sort(const struct objects *objects) {
    return objects->settings.default_sort;
}

void objects_list_left_out(const struct objects *objects, number_list *processes) {
    if (!objects->settings.drops_descendants || !objects->experiment)
        return;
    const struct catalog *catalog = experiment_catalog(objects->experiment);
    AUTO_FREE uint64_t *uids = process_uids(catalog);
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_PROCESSES); id++) {
        const struct process_row *process = catalog_process(catalog, id);
        if (process->parent && uids[id] != NO_NUMBER &&
            !(objects->settings.kept_descendants &&
              pattern_matches(objects->settings.kept_descendants, process->name)))
            ARRAY_PUSH(processes, uids[id]);
    }
}
