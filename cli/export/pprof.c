// A profile for `go tool pprof`: a sample for each stack and combination of the objects' keys.
//
// Protocol buffers that follow one another read as one, so each part is written as it is made.
#include "base/clock.h"
#include "base/map.h"
#include "export/export.h"
#include "profile.pb-c.h"
#include "store/facts.h"
#include "views/costs.h"

#include <string.h>
#include <unistd.h>
#include <zlib.h>

static const char *const usual_objects[] = {"Thread", "DataObject", "Field"};

struct profile {
    ProtobufCBuffer buffer; // first, so that append() finds the rest
    gzFile file;
    const struct catalog *catalog;
    struct map strings, functions, locations, mappings; // those that have been written
};

#define WRITE_PART(profile, ...)                                                                   \
    pprof__profile__pack_to_buffer(                                                                \
        &(Pprof__Profile){PROTOBUF_C_MESSAGE_INIT(&pprof__profile__descriptor), __VA_ARGS__},      \
        &(profile)->buffer)
#define WRITE_ITEM(profile, list, item)                                                            \
    WRITE_PART(profile, .n_##list = 1, .list = &(__typeof__(item)){item})

static void append(ProtobufCBuffer *buffer, size_t size, const uint8_t *bytes) {
    gzfwrite(bytes, 1, size, ((struct profile *)buffer)->file); // a failure is asked for at the end
}

static int64_t string_id(struct profile *profile, const char *name) {
    AUTO_FREE char *text = printable_copy(name);
    size_t length = strlen(text);
    bool added;
    struct map_entry *entry =
        map_insert(&profile->strings, hash_bytes(text, length), length, &added);
    if (added) {
        entry->number = profile->strings.count - 1;
        WRITE_ITEM(profile, strings, text);
    }
    return (int64_t)entry->number;
}

// Gives the pair's id, from 1, and tells whether it is new.
static bool number_anew(struct map *ids, uint64_t key, uint64_t subkey, uint64_t *id) {
    bool added;
    struct map_entry *entry = map_insert(ids, key, subkey, &added);
    if (added)
        entry->number = ids->count;
    *id = entry->number;
    return added;
}

static uint64_t mapping_id(struct profile *profile, uint64_t module) {
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    if (module && number_anew(&profile->mappings, module, 0, &mapping.id)) {
        mapping.end = UINT64_MAX; // addresses are the module's own
        mapping.path = string_id(profile, catalog_module(profile->catalog, module)->path);
        mapping.build_id = string_id(profile, catalog_module(profile->catalog, module)->build_id);
        // So pprof does not look for names of its own.
        mapping.has_functions = mapping.has_files = mapping.has_lines = mapping.has_inlined_frames =
            true;
        WRITE_ITEM(profile, mappings, &mapping);
    }
    return mapping.id;
}

// In pprof a line's file is its function's.
static uint64_t function_id(struct profile *profile, uint64_t id, uint64_t source) {
    Pprof__Function function = PPROF__FUNCTION__INIT;
    if (number_anew(&profile->functions, id, source, &function.id)) {
        const struct function_row *row = catalog_function(profile->catalog, id);
        const struct line_row *declared = catalog_line(profile->catalog, row->line);
        function.name = string_id(profile, id ? row->name : "<Unknown>");
        function.path = string_id(profile, catalog_source(profile->catalog, source)->path);
        function.first_line = declared->source == source ? (int64_t)declared->number : 0;
        WRITE_ITEM(profile, functions, &function);
    }
    return function.id;
}

// Of the stack's last instruction.
static uint64_t location_id(struct profile *profile, uint64_t stack) {
    uint64_t instruction = catalog_stack(profile->catalog, stack)->instruction;
    Pprof__Location location = PPROF__LOCATION__INIT;
    if (!number_anew(&profile->locations, instruction, 0, &location.id))
        return location.id;
    AUTO_ARRAY frame_list frames = {0};
    add_own_frames(profile->catalog, stack, &frames);
    AUTO_FREE Pprof__Line *lines = allocate(frames.count, sizeof *lines);
    AUTO_FREE Pprof__Line **listed = (Pprof__Line **)allocate(frames.count, sizeof(Pprof__Line *));
    for (size_t i = 0; i < frames.count; i++) {
        const struct line_row *line = catalog_line(profile->catalog, frames.items[i].line);
        pprof__line__init(listed[i] = &lines[i]);
        lines[i].function = function_id(profile, frames.items[i].function, line->source);
        lines[i].number = (int64_t)line->number;
    }
    const struct instruction_row *row = catalog_instruction(profile->catalog, instruction);
    location.mapping = mapping_id(profile, row->module);
    location.address = row->address;
    location.n_lines = frames.count;
    location.lines = listed;
    WRITE_ITEM(profile, locations, &location);
    return location.id;
}

struct labels {
    Pprof__Label items[2 * QUERY_KEYS_LIMIT], *listed[2 * QUERY_KEYS_LIMIT];
    size_t count;
};

static Pprof__Label *add_label(struct profile *profile, struct labels *labels, const char *name) {
    Pprof__Label *label = labels->listed[labels->count] = &labels->items[labels->count];
    labels->count++;
    pprof__label__init(label);
    label->name = string_id(profile, name);
    return label;
}

// pprof takes -tagfocus=CPU=3 as a test of a number, and anything else as a pattern of a text.
static void label_object(struct profile *profile, const struct table *table, size_t row,
                         size_t object, struct labels *labels) {
    const struct table_object *about = &table->objects[object];
    struct key key = table->rows[row].keys[object];
    const char *text = table->rows[row].labels[object];
    if (!key.known)
        return;
    Pprof__Label *label = add_label(profile, labels, about->name);
    if (about->style == KEY_NAMED && text && *text) {
        label->text = string_id(profile, text);
        return;
    }
    if (about->style == KEY_HEX || key.value > INT64_MAX) {
        label->text = string_id(profile, table_key_text(table, row, object).text);
    } else {
        label->number = (int64_t)key.value;
        label->unit = string_id(profile, "count"); // without one, a 0 is dropped
    }
    AUTO_FREE char *name = format_string("%s_label", about->name);
    if (text && *text)
        add_label(profile, labels, name)->text = string_id(profile, text);
}

// The table's last object is the stack.
static void write_sample(struct profile *profile, const struct table *table, size_t row) {
    AUTO_ARRAY number_list locations = {0};
    uint64_t stack = table->rows[row].keys[table->object_count - 1].value;
    do
        ARRAY_PUSH(&locations, location_id(profile, stack));
    while ((stack = catalog_stack(profile->catalog, stack)->caller));
    int64_t values[QUERY_METRICS_LIMIT];
    for (size_t i = 0; i < table->metric_count; i++)
        values[i] = (int64_t)table->rows[row].values[i].count;
    struct labels labels = {.count = 0};
    for (size_t object = 0; object + 1 < table->object_count; object++)
        label_object(profile, table, row, object, &labels);
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_locations = locations.count;
    sample.locations = locations.items;
    sample.n_values = table->metric_count;
    sample.values = values;
    sample.n_labels = labels.count;
    sample.labels = labels.listed;
    WRITE_ITEM(profile, samples, &sample);
}

static void write_heading(struct profile *profile, const struct table *table) {
    string_id(profile, "");
    size_t shown = 0;
    for (size_t i = 0; i < table->metric_count; i++) {
        const struct table_metric *metric = &table->metrics[i];
        Pprof__SampleType type = PPROF__SAMPLE_TYPE__INIT;
        type.name = string_id(profile, metric->name);
        type.unit = string_id(profile, strcmp(metric->unit, "ns") == 0 ? "nanoseconds"
                                       : *metric->unit                 ? metric->unit
                                                                       : "count");
        WRITE_ITEM(profile, sample_types, &type);
        shown = table->metrics[shown].total.count || !metric->total.count ? shown : i;
    }
    WRITE_PART(profile, .default_sample_type = string_id(profile, table->metrics[shown].name),
               .start_time = (int64_t)(fact_number(profile->catalog, 0, FACT_DATE, 0) * SECOND),
               .duration = (int64_t)fact_number(profile->catalog, 0, FACT_DURATION, 0));
    AUTO_FREE char *filter = format_string("Filter: %s", *table->filter ? table->filter : "none");
    WRITE_PART(profile, .n_comments = 1, .comments = &(int64_t){string_id(profile, filter)});
    // pprof takes the first mapping for the program.
    const char *program =
        catalog_space(profile->catalog, catalog_last_id(profile->catalog, TABLE_SPACES))->program;
    for (uint64_t id = 1; id <= catalog_last_id(profile->catalog, TABLE_MODULES); id++)
        if (strcmp(file_name_of(catalog_module(profile->catalog, id)->path),
                   file_name_of(program)) == 0)
            mapping_id(profile, id);
}

// Those that were recorded and add up. CPU time comes first, as pprof's users expect it.
static char *usual_metrics(struct analysis *analysis) {
    struct text list = {0};
    text_add(&list, analysis_has_metric(analysis, "cpu") ? "cpu," : "");
    size_t count, chosen = 1;
    const struct metric_description *metrics = analysis_metrics(analysis, &count);
    for (size_t i = 0; i < count && chosen < QUERY_METRICS_LIMIT; i++) {
        if (metrics[i].recorded && metric_adds_up(analysis, metrics[i].name)) {
            text_format(&list, "%s,", metrics[i].name);
            chosen++;
        }
    }
    return text_take(&list);
}

static struct error *check_metric(const struct table_metric *metric) {
    if (metric->form != METRIC_ADDITIVE)
        return error_usage("%s does not add up over stacks; give metrics such as cpu, mem or sync",
                           metric->name);
    if (!metric->recorded)
        return error_new("%s was not recorded; `mobj info` lists the metrics that were",
                         metric->name);
    if (metric->total.count > INT64_MAX)
        return error_new("%s is too large for pprof, whose numbers end at 2^63; filter the events, "
                         "or leave it out of --metrics",
                         metric->name);
    return NULL;
}

static struct error *gather_samples(const struct export_request *request, struct table *table) {
    if (request->objects.count >= QUERY_KEYS_LIMIT)
        return error_usage("a profile can have at most %d objects", QUERY_KEYS_LIMIT - 1);
    AUTO_FREE char *usual = request->metrics ? NULL : usual_metrics(request->analysis);
    struct query query = {
        .filter = request->filter, .metrics = request->metrics ?: usual, .sort = "name"};
    ARRAY_EACH(object, &request->objects)
        query.by[query.by_count++] = *object;
    for (size_t i = 0; !request->objects.count && i < COUNT_OF(usual_objects); i++)
        query.by[query.by_count++] = usual_objects[i];
    query.by[query.by_count++] = "(STACK_ID)"; // the token, though an object may have its name
    TRY(query_run(request->analysis, &query, table));
    for (size_t i = 0; i < table->metric_count; i++)
        TRY(check_metric(&table->metrics[i]));
    return NULL;
}

struct error *export_pprof(FILE *out, const struct export_request *request) {
    AUTO_TABLE struct table table = {0};
    TRY(gather_samples(request, &table));
    struct profile profile = {
        {append}, gzdopen(dup(fileno(out)), "wb"), analysis_catalog(request->analysis)};
    if (!profile.file)
        return error_errno("cannot write the profile");
    write_heading(&profile, &table);
    for (size_t row = 0; row < table.row_count; row++)
        write_sample(&profile, &table, row);
    map_deinit(&profile.strings);
    map_deinit(&profile.functions);
    map_deinit(&profile.locations);
    map_deinit(&profile.mappings);
    int state;
    gzerror(profile.file, &state);
    return gzclose(profile.file) == Z_OK && state == Z_OK ? NULL
                                                          : error_errno("cannot write the profile");
}
