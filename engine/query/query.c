#include "query/query.h"

#include "query/objects/objects.h"
#include "query/plan/metric_choice.h"
#include "query/plan/planner.h"
#include "query/run/gather.h"
#include "query/run/kept_groups.h"
#include "query/run/ranking.h"
#include "query/run/table_notes.h"

#include <ctype.h>
#include <errno.h>
#include <string.h>

enum {
    ROW_BYTES = 96, // what a row takes beside its values, for the memory budget
    LABEL_BYTES = 96,
};

struct run {
    struct plan plan;
    struct gathering gathering;
    struct labeler *labelers[QUERY_KEYS_LIMIT];
    ranking ranking;
};

static void run_destroy(struct run *run) {
    ARRAY_FREE(&run->ranking);
    for (size_t i = 0; i < QUERY_KEYS_LIMIT; i++)
        labeler_cleanup(&run->labelers[i]);
    gathering_deinit(&run->gathering);
    plan_deinit(&run->plan);
    free(run);
}
DEFINE_CLEANUP(run)

static bool is_one_word(const char *text) {
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    return !*text;
}

static struct table_object describe_object(const struct plan *plan, size_t index) {
    const char *text = plan->query->by[index];
    const struct object *object = objects_find(analysis_objects(plan->analysis), text);
    struct table_object described = {.style = key_style_of(&plan->shapes[index])};
    described.name = copy_string(object ? object->name : text);
    bool is_of_program = object && object->is_built_in && plan->shapes[index].token &&
                         plan->shapes[index].token->meaning == MEANS_ROW;
    described.expression = copy_string(is_of_program ? "" : object ? object->expression : text);
    described.term =
        object ? copy_string(object->term) : format_string(is_one_word(text) ? "%s" : "(%s)", text);
    return described;
}

static void describe_table(const struct run *run, struct table *table) {
    const struct plan *plan = &run->plan;
    table->filter = copy_string(plan->query->filter ? plan->query->filter : "");
    table->object_count = plan->key_count;
    for (size_t i = 0; i < plan->key_count; i++)
        table->objects[i] = describe_object(plan, i);
    table->metric_count = plan->metrics.count;
    table->sorted_by_key = plan->order != ORDER_METRIC;
    table->is_reversed = plan->reverse;
    table->lead_metric = plan->lead_metric;
    for (size_t i = 0; i < plan->metrics.count; i++)
        table->metrics[i] = (struct table_metric){
            .name = copy_string(plan->metrics.items[i].name),
            .unit = plan->metrics.items[i].unit,
            .form = metric_form_of(&plan->metrics, i),
            .recorded = metric_is_recorded(&plan->metrics, i),
            .total = plan_metric_value(plan, i, run->gathering.totals),
        };
    table->groups = plan->key_count ? run->gathering.group_count : 0;
}

static struct space_range spaces_of(const struct plan *plan, const uint64_t *tuple) {
    if (plan->spaces_word)
        return (struct space_range){-tuple[plan->spaces_word + 1], tuple[plan->spaces_word]};
    return (struct space_range){plan->spaces.min, plan->spaces.max};
}

static void fill_row(const struct run *run, const uint64_t *tuple, struct table_row *row,
                     struct shown_rows *shown_rows) {
    const struct plan *plan = &run->plan;
    uint64_t keys[KEY_WORDS_LIMIT];
    unpack(&plan->packing, tuple, keys);
    row->keys = allocate(plan->key_count, sizeof *row->keys);
    for (size_t i = 0; i < plan->key_count; i++)
        if (keys[i] != UNKNOWN_KEY)
            row->keys[i] = (struct key){keys[i], true};
    row->values = allocate(plan->metrics.count, sizeof *row->values);
    for (size_t i = 0; i < plan->metrics.count; i++)
        row->values[i] = plan_metric_value(plan, i, tuple);
    if (plan->query->bare)
        return;
    row->labels = (char **)allocate(plan->key_count, sizeof *row->labels);
    for (size_t i = 0; i < plan->key_count; i++)
        if (row->keys[i].known)
            row->labels[i] = label_of(run->labelers[i], keys[i], spaces_of(plan, tuple));
    notes_inspect_row(plan, row, spaces_of(plan, tuple), shown_rows);
}

static struct error *fill_rows(struct run *run, struct table *table,
                               struct shown_rows *shown_rows) {
    const struct plan *plan = &run->plan;
    const struct query *query = plan->query;
    if (query->offset >= table->groups)
        return NULL;
    size_t count = min_u64(query->limit ? query->limit : SIZE_MAX, table->groups - query->offset);
    size_t row_bytes = ROW_BYTES + plan->metrics.count * sizeof(union metric_value) +
                       plan->key_count * (sizeof(struct key) + (query->bare ? 0 : LABEL_BYTES));
    TRY(arena_charge(run->gathering.arena, count * row_bytes));
    for (size_t i = 0; i < plan->key_count; i++)
        if (!query->bare || plan->order == ORDER_NAME)
            TRY(analysis_labeler(plan->analysis, query->by[i], &run->labelers[i]));
    TRY(rank_groups(&run->gathering, run->labelers, query->offset, count, &run->ranking));
    table->rows = allocate(count, sizeof *table->rows);
    table->row_count = count;
    for (size_t i = 0; i < count; i++)
        fill_row(run, run->ranking.items[query->offset + i].tuple, &table->rows[i], shown_rows);
    return NULL;
}

static struct error *gather_with(struct analysis *analysis, const struct query *query,
                                 const char *metrics, struct run **out) {
    CLEANUP(run_cleanup) struct run *run = NEW(struct run);
    TRY(plan_init(&run->plan, analysis, query, metrics));
    TRY(gather_or_recall(analysis_kept_groups(analysis), &run->gathering, &run->plan));
    *out = TAKE(run);
    return NULL;
}

// A filter may keep only waits or sleeps, to which the usual metrics are blind.
static struct error *retry_with_intervals(struct run **run) {
    const struct plan *plan = &(*run)->plan;
    const char *metrics = choose_interval_metrics(plan);
    if (!metrics || plan->query->metrics || plan->query->bare || !plan->query->filter ||
        !*plan->query->filter || (*run)->gathering.tallies.events)
        return NULL;
    CLEANUP(run_cleanup) struct run *other = NULL;
    // The first run has no groups to rank, so it may lose them to the second.
    TRY(gather_with(plan->analysis, plan->query, metrics, &other));
    if (other->gathering.tallies.events) {
        run_destroy(*run);
        *run = TAKE(other);
    }
    return NULL;
}

static struct error *answer(struct analysis *analysis, const struct query *query,
                            struct table *table) {
    CLEANUP(run_cleanup) struct run *run = NULL;
    TRY(gather_with(analysis, query, query->metrics, &run));
    TRY(retry_with_intervals(&run));
    describe_table(run, table);
    struct shown_rows shown_rows = {0};
    TRY(fill_rows(run, table, &shown_rows));
    notes_write(&run->gathering, &shown_rows, table);
    return NULL;
}

struct error *query_run(struct analysis *analysis, const struct query *query, struct table *table) {
    *table = (struct table){0};
    struct error *error = answer(analysis, query, table);
    if (!error)
        return NULL;
    table_deinit(table);
    if (error->system_code != ENOMEM)
        return error;
    struct error *advised = error_new(
        "%s, since it has so many groups; choose a coarser object (VA_Line for Vaddr, Vpage_4K or "
        "Vpage_2M for VA_Line), fewer objects%s",
        error->message, query->limit ? " or a filter" : ", a filter or a limit on the rows");
    advised->system_code = ENOMEM;
    error_destroy(error);
    return advised;
}
