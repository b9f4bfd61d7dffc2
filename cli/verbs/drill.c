#include "query/filter.h"
#include "reading.h"

#include <math.h>
#include <string.h>
#include <sys/stat.h>

static bool names_a_file(const char *operand) {
    struct stat status;
    return ends_with(operand, ".mobj") || ends_with(operand, ".data") || operand[0] == '/' ||
           operand[0] == '.' || (stat(operand, &status) == 0 && S_ISREG(status.st_mode));
}

static bool is_known(const struct table *table, size_t row) {
    for (size_t object = 0; object < table->object_count; object++)
        if (!table->rows[row].keys[object].known)
            return false;
    return true;
}

static bool costs_more(const struct table *table, size_t row, size_t other) {
    union metric_value value = table->rows[row].values[table->lead_metric];
    union metric_value other_value = table->rows[other].values[table->lead_metric];
    return table->metrics[table->lead_metric].form == METRIC_RATIO
               ? value.ratio > other_value.ratio ||
                     (isnan(other_value.ratio) && !isnan(value.ratio))
               : value.count > other_value.count;
}

// The clause of the costliest known row among those in the table, or NULL.
static char *top_clause(const struct table *table) {
    size_t top = SIZE_MAX;
    for (size_t row = 0; row < table->row_count; row++)
        if (is_known(table, row) && (top == SIZE_MAX || costs_more(table, row, top)))
            top = row;
    return top == SIZE_MAX ? NULL : table_row_clause(table, top);
}

// A table in order of time or name may have left its costliest row out.
static struct error *find_top_clause(struct analysis *analysis, struct query query,
                                     const struct table *shown, char **clause) {
    bool has_top =
        shown->groups == shown->row_count || !(shown->sorted_by_key || shown->is_reversed);
    *clause = has_top ? top_clause(shown) : NULL;
    if (*clause || shown->groups == shown->row_count)
        return NULL;
    query.metrics = query.sort = shown->metrics[shown->lead_metric].name;
    query.limit = query.by_count == 1 ? 2 : 0;
    query.bare = true;
    query.reverse = false;
    AUTO_TABLE struct table sorted = {0};
    TRY(query_run(analysis, &query, &sorted));
    *clause = top_clause(&sorted);
    return NULL;
}

// A row of a few samples may lead by chance, and the tables under it then mean nothing.
static struct error *warn_if_thin(struct reading *reading, const char *clause) {
    enum {
        FEW_SAMPLES = 20
    };
    AUTO_TABLE struct table counts = {0};
    TRY(query_run(reading->analysis,
                  &(struct query){reading->filter, .metrics = "samples,events", .bare = true},
                  &counts));
    uint64_t samples = counts.metrics[0].recorded ? counts.metrics[0].total.count : 0;
    if (samples && counts.metrics[1].total.count < FEW_SAMPLES)
        say("%s has only %s sample%s, so it may lead by chance; drill by a coarser object, or "
            "record for longer",
            clause, show_count(samples).text, samples == 1 ? "" : "s");
    return NULL;
}

// Shows one table, or adds it to `steps`, and narrows the filter unless this is the last step.
static struct error *take_step(struct reading *reading, const char *objects, bool is_last,
                               json_t *steps) {
    CLEANUP(string_list_deinit) string_list storage = {0};
    struct query query = reading->query;
    query.filter = reading->filter;
    TRY(split_objects(objects, &storage, &query));
    AUTO_TABLE struct table table = {0};
    TRY(query_run(reading->analysis, &query, &table));
    if (steps)
        json_array_append_new(steps, table_to_json(&table));
    else
        table_print(stdout, &table, reading->format, false);
    if (is_last)
        return NULL;
    AUTO_FREE char *clause = NULL;
    TRY(find_top_clause(reading->analysis, query, &table, &clause));
    if (!clause)
        say("%s has no known row, so the filter stays as it is", objects);
    else if (reading->format == FORMAT_TEXT)
        printf("\n%s %s\n", *reading->filter ? "AND" : "SET", clause);
    if (!steps)
        putchar('\n');
    if (clause) {
        AUTO_FREE char *before = reading->filter;
        reading->filter = filter_compose(before, FILTER_AND, clause);
        TRY(warn_if_thin(reading, clause));
    }
    return NULL;
}

// A mistyped last object should not come after pages of tables.
static struct error *check_objects(struct analysis *analysis, char *const *operands) {
    CLEANUP(string_list_deinit) string_list objects = {0};
    for (; *operands; operands++)
        TRY(split_list(*operands, &objects));
    ARRAY_EACH(object, &objects)
        TRY(analysis_check(analysis, *object));
    return NULL;
}

static struct error *run_drill(struct call *call) {
    size_t files = 0;
    while (files < call->operand_count && names_a_file(call->operands[files]))
        files++;
    if (files == call->operand_count)
        return error_usage(
            "name the objects to drill through, such as `mobj drill VA_Line Vaddr Thread`");
    AUTO_READING struct reading reading = {0};
    TRY(reading_open(call, call->operands, files, &reading));
    TRY(check_objects(reading.analysis, call->operands + files));
    json_auto_t *steps = reading.format == FORMAT_JSON ? json_array() : NULL;
    for (size_t i = files; i < call->operand_count; i++)
        TRY(take_step(&reading, call->operands[i], i + 1 == call->operand_count, steps));
    if (steps)
        json_print(stdout, json_pack("{sO}", "steps", steps));
    return NULL;
}

const struct verb drill_verb = {
    .name = "drill",
    .synopsis = "[FILE...] OBJECT OBJECT... [options]",
    .summary = "show each object's table in turn, keeping only its top row for the next",
    .description =
        "Shows the table of the first object, ANDs its costliest known row into the "
        "filter, and goes on to the next. A step may be several objects, as in Vaddr,Thread.",
    .example = "mobj drill run.1.mobj VA_Line Vaddr Thread Seconds",
    .options = {filter_options, table_options, definition_options},
    .run = run_drill,
};
