#include "views/layout.h"

#include "base/map.h"
#include "query/notes.h"
#include "store/geometry.h"

#include <ctype.h>
#include <string.h>

enum {
    KEY_FIELD,
    KEY_VARIABLE,
    KEY_RESAMPLED,
    KEY_THREAD,
    KEY_ACCESS
};

struct subject {
    const char *name;
    uint64_t type;
    bool is_variable;
};

static void offer(struct layout *view, struct subject *subject, struct subject found) {
    if (!subject->type)
        *subject = found;
    else if (subject->type != found.type)
        note_add(&view->fields.notes,
                 "several layouts have this name; this is the first that was sampled");
}

static struct error *untyped_error(const char *variable) {
    return error_new("the type of %s is not known; build it with -g or install its debug "
                     "package, and record again",
                     variable);
}

static struct error *find_subject(struct layout *view, const struct catalog *catalog,
                                  const char *name, struct subject *subject) {
    uint64_t key;
    if (starts_with(name, "type#") && parse_number(name + strlen("type#"), &key) &&
        catalog_type(catalog, key)->size) {
        *subject = (struct subject){catalog_type(catalog, key)->name, key};
        return NULL;
    }
    if (name[0] == '#' && parse_number(name + 1, &key) && catalog_variable(catalog, key)->type) {
        *subject = (struct subject){catalog_variable(catalog, key)->name,
                                    catalog_variable(catalog, key)->type, true};
        return NULL;
    }
    if (name[0] == '#' && parse_number(name + 1, &key) && *catalog_variable(catalog, key)->name)
        return untyped_error(catalog_variable(catalog, key)->name);
    struct nearest nearest = {.word = name};
    bool is_untyped = false;
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_VARIABLES); id++) {
        const struct variable_row *variable = catalog_variable(catalog, id);
        nearest_offer(&nearest, variable->name);
        if (strcmp(variable->name, name) != 0)
            continue;
        is_untyped |= !variable->type;
        if (variable->type)
            offer(view, subject, (struct subject){variable->name, variable->type, true});
    }
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_TYPES) && !subject->is_variable;
         id++) {
        const char *type_name = catalog_type(catalog, id)->name;
        nearest_offer(&nearest, without_keyword(type_name));
        if (strcmp(without_keyword(type_name), without_keyword(name)) == 0)
            offer(view, subject, (struct subject){type_name, id});
    }
    if (subject->type)
        return NULL;
    if (is_untyped)
        return untyped_error(name);
    AUTO_FREE char *near = printable_copy(nearest.best ?: "");
    return error_usage(
        "no sampled variable or type is named '%s'; %s%s%s`--by DataObject,Type` lists them "
        "(types on the heap need `record --heap`)",
        name, *near ? "did you mean '" : "", near, *near ? "'? " : "");
}

static bool is_subject(const struct catalog *catalog, const struct subject *subject,
                       uint64_t variable) {
    const struct variable_row *row = catalog_variable(catalog, variable);
    return row->type == subject->type && strcmp(row->name, subject->name) == 0;
}

// Cache lines fall where they really did if every instance began at one offset in its line.
static void place_in_lines(struct layout *view, const struct catalog *catalog,
                           const struct subject *subject) {
    view->line_size = catalog_line_size(catalog);
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_BLOCKS); id++) {
        const struct block_row *block = catalog_block(catalog, id);
        if (subject->is_variable ? !is_subject(catalog, subject, block->variable)
                                 : block->type != subject->type)
            continue;
        bool differs = view->is_placed && view->line_offset != block->start % view->line_size;
        view->is_placed = !differs;
        view->line_offset = differs ? 0 : block->start % view->line_size;
        if (differs)
            return;
    }
}

static bool mentions(const char *path, const char *member) {
    for (const char *at = path; *member && (at = strstr(at, member)); at++) {
        char next = at[strlen(member)];
        if (at > path && strchr(".{|", at[-1]) && next != '_' && !isalnum((unsigned char)next))
            return true;
    }
    return !*member;
}

static bool holds(const struct layout_row *row, const struct field_row *field, uint64_t offset) {
    uint64_t first = row->bit_offset / 8, end = (row->bit_offset + row->bit_size + 7) / 8;
    bool inside = offset >= first && (offset < end || (offset == first && row->name));
    return row->overlaps
               ? offset < end && first < offset + field->size && mentions(field->name, row->name)
               : inside;
}

// Adds a row of view->fields as cost, or a row of the table of samples as reads, writes and
// threads.
static void attribute(struct layout *view, const struct member_index *index,
                      const struct subject *subject, const struct table *table, size_t source,
                      struct map *threads) {
    const struct key *keys = table->rows[source].keys;
    const struct field_row *field = catalog_field(index->catalog, keys[KEY_FIELD].value);
    uint64_t offset = field->offset;
    if (subject->is_variable ? !is_subject(index->catalog, subject, keys[KEY_VARIABLE].value)
                             : !find_instance(index, field->type, subject->type, &offset))
        return;
    if (table == &view->fields && keys[KEY_RESAMPLED].value)
        view->resampled += table->rows[source].values[0].count;
    size_t holder = 0;
    for (size_t i = 0; i < view->rows.count; i++) {
        struct layout_row *row = &view->rows.items[i];
        bool is_alternative = row->overlaps && row->parent == view->rows.items[holder].parent;
        if (i && !(keys[KEY_FIELD].known && (row->parent == holder || is_alternative) &&
                   holds(row, field, offset)))
            continue;
        holder = i;
        uint64_t samples = table->rows[source].values[0].count;
        if (table == &view->fields) {
            cost_add(&row->cost, table, source);
            continue;
        }
        bool added = false;
        if (samples && keys[KEY_THREAD].known)
            map_insert(threads, i, keys[KEY_THREAD].value, &added);
        row->threads += added;
        row->reads += keys[KEY_ACCESS].value & ACCESS_LOAD ? samples : 0;
        row->writes += keys[KEY_ACCESS].value & ACCESS_STORE ? samples : 0;
    }
}

struct error *layout_init(struct layout *view, struct analysis *analysis, const struct query *query,
                          const char *name) {
    const struct catalog *catalog = analysis_catalog(analysis);
    struct query grouping = {.by = {"DATA_FIELD", "DOBJ", "ORIGIN == RESAMPLED", "THREAD_UID",
                                    "IS_LOAD | IS_STORE << 1"},
                             .by_count = KEY_RESAMPLED + 1};
    TRY(additive_table(analysis, query, grouping, "mem,sync,samples", &view->fields));
    AUTO_TABLE struct table counts = {0};
    grouping.by_count = KEY_ACCESS + 1;
    TRY(additive_table(analysis, &(struct query){.filter = query->filter, .metrics = "samples"},
                       grouping, NULL, &counts));
    struct subject subject = {0};
    TRY(find_subject(view, catalog, name, &subject));
    place_in_lines(view, catalog, &subject);
    CLEANUP(member_index_deinit) struct member_index index;
    member_index_init(&index, catalog);
    layout_add_rows(&view->rows, &index, subject.name, subject.type);
    if (view->rows.count >= LAYOUT_ROWS_LIMIT)
        ARRAY_PUSH(&view->fields.notes,
                   format_string("only the first %d fields are shown", LAYOUT_ROWS_LIMIT));
    CLEANUP(map_deinit) struct map threads = {0};
    for (size_t row = 0; row < view->fields.row_count; row++)
        attribute(view, &index, &subject, &view->fields, row, &threads);
    for (size_t row = 0; row < counts.row_count; row++)
        attribute(view, &index, &subject, &counts, row, &threads);
    note_resampled_share(&view->fields.notes, view->resampled, view->rows.items[0].cost.of[0].count,
                         view->fields.metrics[0].name);
    return NULL;
}

void layout_deinit(struct layout *view) {
    table_deinit(&view->fields);
    ARRAY_FREE(&view->rows);
}
