// The tables of a story: the costliest code and data, and the cache levels.
#include "story/parts.h"

#include "output/findings.h"
#include "query/filter.h"

#define LEAST_SHARE 0.005

enum {
    TOP_ROWS = 10
};

struct top_table {
    const char *name, *title, *object, *heading, *clause;
    const char *metrics[2]; // the first with any cost, or else samples
    const char *unknown;    // what a row without a key means
    bool is_of_levels;      // all rows, from the nearest, with each sample's cost
};

static const struct top_table top_tables[] = {
    {"levels",
     "Where the hardware found the data, from the nearest place to the farthest",
     "Level",
     "found in",
     "KNOWN(MEM_LEVEL)",
     {"mem"},
     .is_of_levels = true},
    {"functions", "Costliest functions", "Function", "function", "1", {"cpu", "mem"}, "(unknown)"},
    {"lines",
     "Costliest source lines",
     "SourceLine",
     "line",
     "1",
     {"cpu", "mem"},
     "(code without debug information)"},
    {"data",
     "Costliest data",
     "DataObject",
     "data",
     "KNOWN(VADDR)",
     {"mem"},
     "(in no known variable; record --heap names heap blocks)"},
};

// Of several files, another may have recorded what this one has not.
static struct error *ask_top(struct analysis *analysis, const char *run_filter,
                             const struct top_table *top, struct table *table) {
    AUTO_FREE char *filter = filter_compose(run_filter, FILTER_AND, top->clause);
    const char *const choices[] = {top->metrics[0], top->metrics[1], "samples"};
    for (size_t i = 0; i < COUNT_OF(choices) && !table->metrics[0].total.count; i++) {
        if (!choices[i] || !analysis_has_metric(analysis, choices[i]))
            continue;
        AUTO_FREE char *metrics =
            format_string(i + 1 < COUNT_OF(choices) ? "%s,samples" : "%s", choices[i]);
        table_deinit(table);
        *table = (struct table){0};
        TRY(query_run(analysis,
                      &(struct query){filter, .by = {top->object}, .by_count = 1,
                                      .metrics = metrics, .sort = choices[i],
                                      .limit = top->is_of_levels ? 0 : TOP_ROWS},
                      table));
    }
    return NULL;
}

static int compare_keys(const void *left, const void *right) {
    return THREE_WAY(((const struct table_row *)left)->keys[0].value,
                     ((const struct table_row *)right)->keys[0].value);
}

static struct error *add_top_table(struct analysis *analysis, const char *run_filter,
                                   const struct top_table *top, json_t *tables) {
    AUTO_TABLE struct table table = {0};
    TRY(ask_top(analysis, run_filter, top, &table));
    const struct table_metric *metric = table.metrics;
    if (!metric->total.count)
        return NULL;
    if (top->is_of_levels)
        qsort(table.rows, table.row_count, sizeof *table.rows, compare_keys);
    bool is_time = strcmp(metric->unit, "ns") == 0,
         is_latency = top->is_of_levels && strcmp(metric->unit, "cycles") == 0;
    const char *const columns[] = {
        "share",      is_time || !*metric->unit ? metric->name : metric->unit,
        "samples",    "cycles each",
        top->heading, NULL};
    CLEANUP(finding_deinit) struct finding holder = {0};
    finding_begin_exhibit(&holder, top->name, top->title, columns);
    bool has_known = false;
    for (size_t i = 0; i < table.row_count; i++) {
        const struct table_row *row = &table.rows[i];
        uint64_t cost = row->values[0].count, samples = row->values[table.metric_count - 1].count;
        const char *label = !row->keys[0].known ? top->unknown
                            : row->labels       ? row->labels[0]
                                                : NULL;
        has_known |= row->keys[0].known && cost;
        double share = (double)cost / (double)metric->total.count;
        if (!top->is_of_levels && i && share < LEAST_SHARE)
            continue;
        FINDING_ADD_ROW(&holder, SHARE_VALUE(share), is_time ? TIME_VALUE(cost) : COUNT_VALUE(cost),
                        is_latency ? COUNT_VALUE(samples) : NO_VALUE,
                        is_latency && samples ? COUNT_VALUE(cost / samples) : NO_VALUE,
                        text_value(copy_string(label ?: table_key_text(&table, i, 0).text)));
    }
    if (!has_known)
        return NULL;
    json_t *json = exhibit_as_shown(holder.exhibits.items, SIZE_MAX);
    if (strcmp(top->object, "Function") == 0) // they say why a function has no name
        json_object_set_new(json, "notes", json_names(&table.notes));
    json_array_append_new(tables, json);
    return NULL;
}

// `first`, and the second after a joint. Either may be NULL.
static struct value joined(const char *first, const char *joint, const char *second) {
    return text_value(first || second ? format_string("%s%s%s", first ?: "",
                                                      first && second ? joint : "", second ?: "")
                                      : NULL);
}

static void add_hot_spots(const struct diagnosis *diagnosis, json_t *tables) {
    static const char *const columns[] = {"share", "code", "data", "in the kernel", NULL};
    AUTO_FREE char *title =
        format_string("Costliest code and data, as shares of %s", diagnosis->basis);
    CLEANUP(finding_deinit) struct finding holder = {0};
    finding_begin_exhibit(&holder, "hot", title, columns);
    ARRAY_EACH(spot, &diagnosis->hot)
        FINDING_ADD_ROW(&holder, SHARE_VALUE(spot->share),
                        joined(spot->function, " at ", spot->source),
                        joined(spot->data, ", ", spot->pattern), joined(spot->call, "", NULL));
    if (diagnosis->hot.count)
        json_array_append_new(tables, exhibit_as_shown(holder.exhibits.items, SIZE_MAX));
}

struct error *add_top_tables(struct analysis *analysis, const struct diagnosis *diagnosis,
                             json_t *json) {
    json_t *tables = json_array();
    json_object_set_new(json, "tables", tables);
    add_hot_spots(diagnosis, tables);
    for (size_t i = 0; diagnosis->samples && i < COUNT_OF(top_tables); i++)
        TRY(add_top_table(analysis, diagnosis->filter, &top_tables[i], tables));
    return NULL;
}
