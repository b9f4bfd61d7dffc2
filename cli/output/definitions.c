#include "output/definitions.h"

static json_t *object_to_json(const struct object *object) {
    return json_pack("{so so so so so}", "name", json_name(object->name), "expression",
                     json_name(object->expression), "summary", json_name(object->summary),
                     "description", json_name(object->description), "origin",
                     json_name(object->origin));
}

json_t *objects_to_json(const struct objects *objects) {
    json_t *list = json_array();
    for (size_t i = 0; i < objects_count(objects); i++) {
        json_t *entry = object_to_json(objects_at(objects, i)), *replaced = json_array();
        for (const struct object *old = objects_at(objects, i)->replaced; old; old = old->replaced)
            json_array_append_new(replaced, object_to_json(old));
        json_object_set_new(entry, "replaces", replaced);
        json_array_append_new(list, entry);
    }
    return list;
}

static void add_heading(struct grid *grid, const char *const *names) {
    for (; *names; names++)
        grid_add(grid, "%s", *names);
}

void objects_print(FILE *out, const struct objects *objects, enum output_format format) {
    if (format == FORMAT_JSON) {
        json_print(out, json_pack("{so}", "objects", objects_to_json(objects)));
        return;
    }
    AUTO_GRID struct grid grid = {.alignment = "llll"};
    add_heading(&grid, (const char *const[]){"Object", "Expression", "Summary", "From", NULL});
    for (size_t i = 0; i < objects_count(objects); i++) {
        const struct object *object = objects_at(objects, i), *old = object->replaced;
        grid_add(&grid, "%s", object->name);
        grid_add(&grid, "%s", object->expression);
        grid_add(&grid, "%s", object->summary);
        if (old)
            grid_add(&grid, "%s, replaces %s (%s)", object->origin, old->expression, old->origin);
        else
            grid_add(&grid, "%s", object->origin);
    }
    grid_print(out, &grid, format);
}

json_t *tokens_to_json(void) {
    json_t *list = json_array();
    EACH(token, tokens, TOKEN_COUNT) {
        json_t *constants = json_array();
        for (size_t i = 0; i < token->name_count; i++)
            json_array_append_new(constants, json_name(token->names[i].constant));
        json_array_append_new(list, json_pack("{ss ss? ss so}", "name", token->name, "alias",
                                              token->alias, "description", token->description,
                                              "constants", constants));
    }
    return list;
}

void tokens_print(FILE *out, enum output_format format) {
    if (format == FORMAT_JSON) {
        json_print(out, json_pack("{so}", "tokens", tokens_to_json()));
        return;
    }
    AUTO_GRID struct grid grid = {.alignment = "ll"};
    add_heading(&grid, (const char *const[]){"Token", "Meaning", NULL});
    EACH(token, tokens, TOKEN_COUNT) {
        grid_add(&grid, "%s", token->name);
        grid_add(&grid, "%s%s%s", token->description, token->alias ? "; also " : "",
                 token->alias ? token->alias : "");
        for (size_t i = 0; i < token->name_count; i++) {
            grid_add(&grid, "%s%s", format == FORMAT_TEXT ? "  " : "", token->names[i].constant);
            grid_add(&grid, "%s %zu: %s", token->name, i, token->names[i].label);
        }
    }
    grid_print(out, &grid, format);
}
