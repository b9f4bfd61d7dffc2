#include "api/arrow_schema.h"

#include "api/handle.h"

#include <string.h>

static const struct {
    const char *format;
    const char *pandas_type, *pandas_dtype;
} types[] = {
    [ARROW_NUMBER] = {"L", "uint64", "UInt64"},
    [ARROW_TRUTH] = {"b", "bool", "boolean"},
    [ARROW_RATIO] = {"g", "float64", "float64"},
    [ARROW_TEXT] = {"U"},
    [ARROW_CODED_TEXT] = {"i"},
};

// Unless its consumer has moved it away.
static void destroy_part(struct ArrowSchema *part) {
    if (part && part->release)
        part->release(part);
    free(part);
}

static void release(struct ArrowSchema *schema) {
    for (int64_t i = 0; i < schema->n_children; i++)
        destroy_part(schema->children[i]);
    destroy_part(schema->dictionary);
    free((void *)schema->children);
    free((char *)schema->name);
    free((char *)schema->metadata);
    schema->release = NULL;
}

static struct ArrowSchema *create_part(const char *name, enum arrow_type type) {
    struct ArrowSchema *part = NEW(struct ArrowSchema);
    *part = (struct ArrowSchema){types[type].format, copy_string(name),
                                 .flags = ARROW_FLAG_NULLABLE, .release = release};
    if (type == ARROW_CODED_TEXT)
        part->dictionary = create_part("", ARROW_TEXT);
    return part;
}

// Without this, pandas makes floats of a column that has nulls, and addresses lose their low bits.
static char *advice_for_pandas(const arrow_fields *fields) {
    json_t *columns = json_array();
    json_auto_t *advice =
        json_pack("{s[] s[] so}", "index_columns", "column_indexes", "columns", columns);
    ARRAY_EACH(field, fields)
        if (advice && types[field->type].pandas_type)
            json_array_append_new(columns, json_pack("{ss ss ss ss sn}", "name", field->name,
                                                     "field_name", field->name, "pandas_type",
                                                     types[field->type].pandas_type, "numpy_type",
                                                     types[field->type].pandas_dtype, "metadata"));
    return json_text(advice);
}

static void add_count(struct text *metadata, size_t count) {
    text_append(metadata, (const char *)&(int32_t){(int32_t)count}, sizeof(int32_t));
}

void arrow_schema_init(struct ArrowSchema *schema, const arrow_fields *fields, const char *about) {
    AUTO_FREE char *advice = advice_for_pandas(fields);
    const char *const pairs[] = {"mobj", about, "pandas", advice};
    struct text metadata = {0};
    add_count(&metadata, COUNT_OF(pairs) / 2);
    for (size_t i = 0; i < COUNT_OF(pairs); i++) {
        add_count(&metadata, strlen(pairs[i]));
        text_add(&metadata, pairs[i]);
    }
    struct ArrowSchema **children =
        (struct ArrowSchema **)allocate(fields->count, sizeof(struct ArrowSchema *));
    for (size_t i = 0; i < fields->count; i++)
        children[i] = create_part(fields->items[i].name, fields->items[i].type);
    *schema = (struct ArrowSchema){"+s",
                                   copy_string(""),
                                   text_take(&metadata),
                                   .n_children = (int64_t)fields->count,
                                   .children = children,
                                   .release = release};
}
