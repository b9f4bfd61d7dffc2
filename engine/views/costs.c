#include "views/costs.h"

#include "base/templates.h"
#include "query/notes.h"

#include <string.h>

static bool is_usable(struct analysis *analysis, const char *metric) {
    return analysis_has_metric(analysis, metric) && metric_adds_up(analysis, metric);
}

// A view shows both the exclusive and the inclusive cost, so i.cpu asks for the same as cpu.
static void list_metrics(struct analysis *analysis, const char *list, bool usable_only,
                         struct text *names) {
    AUTO_FREE char *copy = copy_string(list);
    for (char *rest = copy, *name; (name = strsep(&rest, ",: "));) {
        name += starts_with(name, "i.") || starts_with(name, "e.") ? 2 : 0;
        AUTO_FREE char *item = format_string(",%s,", name);
        if (*name && (!usable_only || is_usable(analysis, name)) &&
            !strstr(text_string(names), item))
            text_add(names, item + (names->length > 0));
    }
}

static void keep_costly_metrics(struct table *table) {
    size_t kept = 0;
    for (size_t i = 0; i < table->metric_count; i++) {
        bool is_only = !kept && i + 1 == table->metric_count;
        bool is_spare = kept && strcmp(table->metrics[i].name, "samples") == 0;
        if (!is_only && (is_spare || !table->metrics[i].total.count)) {
            free(table->metrics[i].name);
            continue;
        }
        table->metrics[kept] = table->metrics[i];
        for (size_t row = 0; row < table->row_count; row++)
            table->rows[row].values[kept] = table->rows[row].values[i];
        kept++;
    }
    table->metric_count = kept;
}

struct error *additive_table(struct analysis *analysis, const struct query *asked,
                             struct query grouping, const char *suited, struct table *table) {
    AUTO_TEXT struct text names = {0};
    list_metrics(analysis, asked->metrics ?: suited, !asked->metrics, &names);
    if (!names.length)
        text_add(&names, ",samples,");
    names.bytes[names.length - 1] = '\0';
    grouping.filter = asked->filter;
    grouping.metrics = names.bytes + 1;
    grouping.sort = "name";
    grouping.bare = true;
    TRY(query_run(analysis, &grouping, table));
    if (!asked->metrics)
        keep_costly_metrics(table);
    table->lead_metric = 0;
    note_missing_events(analysis, &table->notes);
    if (table->metric_count > VIEW_METRICS_LIMIT)
        return error_usage("this view takes at most %d metrics", VIEW_METRICS_LIMIT);
    for (size_t i = 0; i < table->metric_count; i++)
        if (table->metrics[i].form != METRIC_ADDITIVE)
            return error_usage("%s does not add up, so this view cannot show it; use `--by`, or a "
                               "metric such as cpu, mem or sync",
                               table->metrics[i].name);
    return NULL;
}

struct error *stack_costs(struct analysis *analysis, const struct query *asked,
                          struct table *stacks) {
    TRY(additive_table(analysis, asked, (struct query){.by = {"STACK_ID"}, .by_count = 1},
                       "cpu,mem,sync,samples", stacks));
    const struct table_metric *lead = &stacks->metrics[0];
    for (size_t row = 0; row < stacks->row_count; row++)
        if (!stacks->rows[row].keys[0].known && stacks->rows[row].values[0].count)
            note_add(&stacks->notes, "%s of %s has no stack; `mobj info` says what was recorded",
                     show_share(stacks->rows[row].values[0].count, lead->total.count).text,
                     lead->name);
    return NULL;
}

bool row_has_cost(const struct table *table, size_t row) {
    for (size_t i = 0; i < table->metric_count; i++)
        if (table->rows[row].values[i].count)
            return true;
    return false;
}

void cost_add(struct cost *sum, const struct table *table, size_t row) {
    for (size_t i = 0; i < table->metric_count; i++)
        sum->of[i].count += table->rows[row].values[i].count;
}

int cost_compare(const struct cost *left, const struct cost *right) {
    for (size_t i = 0; i < VIEW_METRICS_LIMIT; i++)
        if (left->of[i].count != right->of[i].count)
            return left->of[i].count > right->of[i].count ? -1 : 1;
    return 0;
}

// Whether `name` is the function's name as a table shows it, or without some of its scope, its
// parameters, or both.
static bool is_short_for(const char *full, const char *name) {
    AUTO_FREE char *as_shown = abridge_templates(full);
    if (strcmp(as_shown, name) == 0)
        return true;
    for (const char *at = full; *name && (at = strstr(at, name)); at++) {
        char next = at[strlen(name)];
        bool in_parameters =
            memchr(full + 1, '(', at > full ? (size_t)(at - full - 1) : 0) && full[0] != '(';
        if ((at == full || at[-1] == ':' || at[-1] == ' ') &&
            (!next || next == '(' || next == '<') && !in_parameters)
            return true;
    }
    return false;
}

static struct error *no_such_function(const struct catalog *catalog, const char *name) {
    struct nearest nearest = {.word = name};
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FUNCTIONS); id++)
        nearest_offer(&nearest, catalog_function(catalog, id)->name);
    AUTO_FREE char *near = printable_copy(nearest.best ?: "");
    return error_usage("no recorded stack has a function '%s'; %s%s%s`--by Function --metrics "
                       "i.samples` lists them",
                       name, *near ? "did you mean '" : "", near, *near ? "'? " : "");
}

struct error *function_set_init(struct function_set *set, const struct catalog *catalog,
                                const char *name) {
    uint64_t last = catalog_last_id(catalog, TABLE_FUNCTIONS), key = 0, first = 0;
    *set = (struct function_set){.has = allocate(last + 1, sizeof *set->has)};
    if (name[0] == '#' && !parse_number(name + 1, &key))
        key = 0;
    for (int loosely = 0; loosely <= 1 && !first; loosely++)
        for (uint64_t id = 1; id <= last; id++) {
            const char *full = catalog_function(catalog, id)->name;
            set->has[id] = key       ? id == key
                           : loosely ? is_short_for(full, name)
                                     : strcmp(full, name) == 0;
            if (!set->has[id])
                continue;
            first = first ?: id;
            if (strcmp(full, catalog_function(catalog, first)->name) != 0) {
                AUTO_FREE char *one = printable_copy(catalog_function(catalog, first)->name);
                AUTO_FREE char *other = printable_copy(full);
                return error_usage("'%s' may mean '%s' or '%s'; give the whole name", name, one,
                                   other);
            }
        }
    if (!first)
        return no_such_function(catalog, name);
    set->name = printable_copy(catalog_function(catalog, first)->name);
    return NULL;
}

void function_set_deinit(struct function_set *set) {
    free(set->has);
    free(set->name);
}
