#include "views/packing/usage.h"

#include "base/map.h"
#include "query/filter.h"
#include "query/query.h"
#include "views/code_reader.h"
#include "views/layout_rows.h"

#include <inttypes.h>

enum {
    ROWS_READ = 20000,
    INSTRUCTIONS_READ = 32,
    HABIT = 3,      // so many samples show that a thread uses a member
    FEW_LINES = 64, // hold most of the samples of a struct that has few instances
};

enum {
    FIELD,
    INSTRUCTION,
    THREAD,
    IS_STORE,
    KEYS
};

#define LEAST_HOT_SHARE 0.02

struct counting {
    struct struct_usage *usage;
    struct code_reader reader;
    struct map threads;      // their bits, from 1
    struct map instructions; // their samples
    struct map fields;       // offsets in the struct, from 1
    struct map updates;      // by instruction: whether it stores back what it loads
};

static void counting_deinit(struct counting *counting) {
    code_reader_deinit(&counting->reader);
    map_deinit(&counting->threads);
    map_deinit(&counting->instructions);
    map_deinit(&counting->fields);
    map_deinit(&counting->updates);
}

uint64_t struct_in(const struct catalog *catalog, uint64_t type) {
    while (catalog_type(catalog, type)->element)
        type = catalog_type(catalog, type)->element;
    return type && catalog_type(catalog, type)->kind == TYPE_STRUCT ? type : 0;
}

// A clause for the fields that lie in the struct, or NULL where there are none.
static char *find_fields(struct counting *counting, const struct member_index *index) {
    const struct catalog *catalog = index->catalog;
    AUTO_TEXT struct text clause = {0};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FIELDS); id++) {
        uint64_t offset = catalog_field(catalog, id)->offset;
        if (!find_instance(index, catalog_field(catalog, id)->type, counting->usage->type, &offset))
            continue;
        map_insert(&counting->fields, id, 0, NULL)->number = offset + 1;
        text_format(&clause, "%s%" PRIu64, clause.length ? "," : "DATA_FIELD IN (", id);
    }
    return clause.length ? format_string("%s)", clause.bytes) : NULL;
}

static bool overlaps(const struct member_use *use, uint64_t offset, uint64_t size) {
    return offset < member_end(use->member) && member_start(use->member) < offset + size;
}

static uint64_t offset_in_row(const struct counting *counting, const struct table_row *row) {
    return map_find(&counting->fields, row->keys[FIELD].value, 0)->number - 1;
}

static bool writes(struct counting *counting, const struct table_row *row) {
    bool is_new;
    uint64_t instruction = row->keys[INSTRUCTION].value;
    struct map_entry *verdict = map_insert(&counting->updates, instruction, 0, &is_new);
    if (is_new && counting->updates.count <= INSTRUCTIONS_READ)
        verdict->number = code_stores_back(&counting->reader, instruction);
    return verdict->number || row->keys[IS_STORE].value;
}

static void count_row(struct counting *counting, const struct table_row *row) {
    uint64_t samples = row->values[0].count, offset = offset_in_row(counting, row);
    struct map_entry *thread = map_insert(&counting->threads, row->keys[THREAD].value, 0, NULL);
    thread->number = thread->number ?: counting->threads.count;
    thread_set bit = samples >= HABIT ? UINT64_C(1) << (thread->number - 1) % 64 : 0;
    map_insert(&counting->instructions, row->keys[INSTRUCTION].value, offset, NULL)->number +=
        samples;
    ARRAY_EACH(use, &counting->usage->members)
        if (overlaps(use, offset, 1)) {
            use->samples += samples;
            use->users |= bit;
            use->writers |= bit && writes(counting, row) ? bit : 0;
        }
}

static bool is_hot(const struct struct_usage *usage, uint64_t samples) {
    return samples && (double)samples >= LEAST_HOT_SHARE * (double)usage->samples;
}

// Only the first access to a line waits for it, so the others of its loop may have no samples.
static void mark_neighbours(struct counting *counting, uint64_t instruction, uint64_t offset) {
    struct struct_usage *usage = counting->usage;
    int64_t size = (int64_t)catalog_type(usage->catalog, usage->type)->size;
    struct isa_neighbours neighbours = code_neighbours(&counting->reader, instruction);
    for (unsigned i = 0; i < neighbours.count; i++) {
        int64_t at = (((int64_t)offset + neighbours.list[i].distance) % size + size) % size;
        ARRAY_EACH(use, &usage->members)
            use->is_hot |= overlaps(use, (uint64_t)at, neighbours.list[i].size);
    }
}

static struct error *count_members(struct counting *counting, struct analysis *analysis,
                                   const char *filter) {
    struct struct_usage *usage = counting->usage;
    AUTO_TABLE struct table table = {0};
    TRY(query_run(analysis,
                  &(struct query){filter,
                                  {"DATA_FIELD+0", "INSTRUCTION+0", "THREAD_UID+0", "IS_STORE+0"},
                                  KEYS,
                                  "samples",
                                  "samples",
                                  .limit = ROWS_READ,
                                  .bare = true},
                  &table));
    usage->samples = table.metrics[0].recorded ? table.metrics[0].total.count : 0;
    for (size_t row = 0; row < table.row_count; row++)
        count_row(counting, &table.rows[row]);
    ARRAY_EACH(use, &usage->members)
        use->is_hot = is_hot(usage, use->samples);
    for (struct map_entry *at = NULL; (at = map_next(&counting->instructions, at));)
        if (is_hot(usage, at->number))
            mark_neighbours(counting, at->key, at->subkey);
    return NULL;
}

static struct error *count_instances(struct struct_usage *usage, struct analysis *analysis,
                                     const char *filter) {
    AUTO_FREE char *line = format_string("VADDR/%" PRIu64, usage->line_size);
    AUTO_TABLE struct table lines = {0};
    TRY(query_run(
        analysis,
        &(struct query){filter, {line}, 1, "samples", "samples", .limit = FEW_LINES, .bare = true},
        &lines));
    uint64_t revisits = 0;
    for (size_t row = 0; row < lines.row_count; row++)
        revisits += lines.rows[row].values[0].count - 1;
    usage->has_many_instances = 2 * revisits < usage->samples;
    return NULL;
}

struct error *struct_usage_init(struct struct_usage *usage, struct analysis *analysis,
                                const char *filter, uint64_t type, uint64_t line_size) {
    *usage = (struct struct_usage){analysis_catalog(analysis), type, line_size};
    if (!type)
        return NULL;
    CLEANUP(member_index_deinit) struct member_index index;
    member_index_init(&index, usage->catalog);
    const struct member_row *member;
    for (size_t at = first_member(&index, type); (member = member_at(&index, type, at)); at++)
        ARRAY_PUSH(&usage->members, (struct member_use){member});
    CLEANUP(counting_deinit)
    struct counting counting = {usage, code_reader_open(analysis_experiment(analysis))};
    AUTO_FREE char *fields = find_fields(&counting, &index);
    if (!fields || !catalog_type(usage->catalog, type)->size)
        return NULL;
    AUTO_FREE char *both = filter_compose(filter ?: "", FILTER_AND, fields);
    TRY(count_members(&counting, analysis, both));
    return count_instances(usage, analysis, both);
}

void struct_usage_deinit(struct struct_usage *usage) {
    ARRAY_FREE(&usage->members);
}
