#include "views/comparison.h"

#include "base/map.h"

#include <math.h>
#include <string.h>

static struct error *run_both(struct comparison *comparison,
                              struct analysis *const analyses[SIDE_COUNT], struct query query) {
    query.limit = 0;
    TRY(query_run(analyses[BEFORE], &query, &comparison->tables[BEFORE]));
    const struct table *before = &comparison->tables[BEFORE];
    AUTO_TEXT struct text metrics = {0};
    for (size_t i = 0; i < before->metric_count; i++)
        text_format(&metrics, "%s%s", i ? "," : "", before->metrics[i].name);
    query.metrics = text_string(&metrics);
    return error_prefix(query_run(analyses[AFTER], &query, &comparison->tables[AFTER]), "%s",
                        experiment_path(analysis_experiment(analyses[AFTER]), 1));
}

// Why a metric cannot be compared, or NULL. `others` gets those that can.
static char *find_unlike_units(const struct comparison *comparison, struct text *others) {
    const struct table *before = &comparison->tables[BEFORE], *after = &comparison->tables[AFTER];
    char *why = NULL;
    for (size_t i = 0; i < before->metric_count; i++) {
        const struct table_metric *old = &before->metrics[i], *new = &after->metrics[i];
        if (!old->recorded || !new->recorded)
            continue;
        if (strcmp(old->unit, new->unit) == 0)
            text_format(others, "%s%s", others->length ? "," : "", old->name);
        else if (!why)
            why = format_string("%s is in %s before and in %s after, which cannot be compared",
                                old->name, old->unit, new->unit);
    }
    return why;
}

// A metric whose units differ is an error where it was asked for, and else is left out.
static struct error *run_in_like_units(struct comparison *comparison,
                                       struct analysis *const analyses[SIDE_COUNT],
                                       struct query query) {
    TRY(run_both(comparison, analyses, query));
    AUTO_TEXT struct text others = {0};
    AUTO_FREE char *why = find_unlike_units(comparison, &others);
    if (!why)
        return NULL;
    if (query.metrics || (query.sort && strcasecmp(query.sort, "name") != 0))
        return error_new("%s; record both from one source, or use --metrics samples", why);
    comparison_deinit(comparison);
    *comparison = (struct comparison){0};
    ARRAY_PUSH(&comparison->notes, format_string("%s, so it is left out.", why));
    query.metrics = others.length ? others.bytes : "samples";
    return run_both(comparison, analyses, query);
}

static int compare_names(const string_list *left, const string_list *right) {
    for (size_t i = 0; i < left->count; i++)
        if (strcmp(left->items[i], right->items[i]) != 0)
            return strverscmp(left->items[i], right->items[i]);
    return 0;
}

// Takes the names.
static struct compared_row *row_named(struct comparison *comparison, struct map *positions,
                                      string_list names) {
    uint64_t hash = 0;
    ARRAY_EACH(name, &names)
        hash = hash_number(hash) ^ hash_bytes(*name, strlen(*name));
    for (uint64_t clash = 0;; clash++) {
        bool added;
        struct map_entry *entry = map_insert(positions, hash, clash, &added);
        if (added) {
            size_t count = comparison->tables[BEFORE].metric_count;
            union metric_value *values = allocate(SIDE_COUNT * count, sizeof *values);
            entry->number = comparison->rows.count;
            ARRAY_PUSH(&comparison->rows, (struct compared_row){names, {values, values + count}});
            return &comparison->rows.items[entry->number];
        }
        if (compare_names(&comparison->rows.items[entry->number].names, &names) == 0) {
            string_list_deinit(&names);
            return &comparison->rows.items[entry->number];
        }
    }
}

// Returns whether a row had to be matched by an address.
static bool add_rows(struct comparison *comparison, struct map *positions, enum side side) {
    const struct table *table = &comparison->tables[side];
    bool by_address = false;
    for (size_t row = 0; row < table->row_count; row++) {
        string_list names = {0};
        for (size_t object = 0; object < table->object_count; object++) {
            bool known = table->rows[row].keys[object].known;
            const char *label = known ? table->rows[row].labels[object] : NULL;
            ARRAY_PUSH(
                &names,
                copy_string(label && *label ? label : table_key_text(table, row, object).text));
            by_address |= known && !label && table->objects[object].style == KEY_HEX;
        }
        struct compared_row *compared = row_named(comparison, positions, names);
        for (size_t i = 0; i < table->metric_count; i++) {
            union metric_value *sum = &compared->values[side][i],
                               value = table->rows[row].values[i];
            if (table->metrics[i].form == METRIC_ADDITIVE)
                sum->count += value.count;
            else if (!compared->rows[side] || value.count > sum->count)
                *sum = value;
        }
        compared->rows[side]++;
    }
    return by_address;
}

bool compared_value(const struct comparison *comparison, const struct compared_row *row,
                    enum side side, size_t metric, union metric_value *value) {
    const struct table_metric *described = &comparison->tables[side].metrics[metric];
    *value = row ? row->values[side][metric] : described->total;
    bool merges = described->form == METRIC_ADDITIVE || described->form == METRIC_MAXIMUM;
    if (described->form == METRIC_RATIO && (!isfinite(value->ratio) || (row && !row->rows[side])))
        return false;
    return described->recorded && (!row || merges || row->rows[side] <= 1);
}

static double change(const struct comparison *comparison, const struct compared_row *row) {
    const struct table *table = &comparison->tables[BEFORE];
    double numbers[SIDE_COUNT];
    for (enum side side = BEFORE; side < SIDE_COUNT; side++) {
        union metric_value value;
        bool known = compared_value(comparison, row, side, table->lead_metric, &value);
        numbers[side] = !known ? 0
                        : table->metrics[table->lead_metric].form == METRIC_RATIO
                            ? value.ratio
                            : (double)value.count;
    }
    return fabs(numbers[AFTER] - numbers[BEFORE]);
}

struct ordering {
    const struct comparison *comparison;
    bool by_name, reverse;
};

static int compare_rows(const void *left, const void *right, void *context) {
    const struct ordering *ordering = context;
    const struct compared_row *a = left, *b = right;
    double first = change(ordering->comparison, a), second = change(ordering->comparison, b);
    int order = ordering->by_name || first == second ? compare_names(&a->names, &b->names)
                                                     : THREE_WAY(second, first);
    return ordering->reverse ? -order : order;
}

struct error *comparison_init(struct comparison *comparison,
                              struct analysis *const analyses[SIDE_COUNT], struct query query) {
    TRY(run_in_like_units(comparison, analyses, query));
    CLEANUP(map_deinit) struct map positions = {0};
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        if (add_rows(comparison, &positions, side))
            ARRAY_PUSH(&comparison->tables[side].notes,
                       copy_string("rows without a name are matched by their key, which may have "
                                   "moved between the runs"));
    bool by_name = query.sort && strcasecmp(query.sort + (*query.sort == '-'), "name") == 0;
    struct ordering ordering = {comparison, by_name, comparison->tables[BEFORE].is_reversed};
    if (comparison->rows.count)
        qsort_r(comparison->rows.items, comparison->rows.count, sizeof *comparison->rows.items,
                compare_rows, &ordering);
    return NULL;
}

void comparison_deinit(struct comparison *comparison) {
    for (enum side side = BEFORE; side < SIDE_COUNT; side++)
        table_deinit(&comparison->tables[side]);
    ARRAY_EACH(row, &comparison->rows) {
        string_list_deinit(&row->names);
        free(row->values[BEFORE]);
    }
    ARRAY_FREE(&comparison->rows);
    string_list_deinit(&comparison->notes);
}
