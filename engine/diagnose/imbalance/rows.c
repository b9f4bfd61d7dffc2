#include "diagnose/imbalance/rows.h"

#include "diagnose/code_places.h"
#include "diagnose/excerpt.h"
#include "diagnose/words.h"
#include "expr/formula.h"
#include "labels/names.h"
#include "query/objects/objects.h"
#include "store/geometry.h"

#include <inttypes.h>
#include <math.h>

enum {
    ROWS_JUDGED = 3,
    LEAST_SAMPLES = 20,
    DRAWS = 16384,
    DATA_SHOWN = 5,
    LINES_READ = 4096,
};

#define LEAST_EXCESS 2.5 // over the mean of the other rows
#define LEAST_SIGMAS 5
#define LEAST_SHARE 0.05
#define LEAST_SHARE_UNASKED 0.2 // of the running time

struct balance {
    const char *metric;
    bool is_by_address;
    struct table table;     // the metric and samples
    uint64_t cost, samples; // of the known rows
    uint64_t rows;          // that there could be
    uint64_t ways;          // of the cache, where its sets are judged unasked; else 0
};

// How many keys an object of addresses can have, or 0 when that is a great many. The rows that were
// seen cannot tell: a walk that keeps to one set has one row.
static uint64_t possible_keys(const struct formula *formula) {
    CLEANUP(map_deinit) struct map keys = {0};
    struct token_values given = {.known = {[TOKEN_VADDR] = true, [TOKEN_PADDR] = true}};
    for (uint64_t draw = 1; draw <= DRAWS; draw++) {
        given.values[TOKEN_VADDR] = hash_number(hash_number(draw)) >> 17;
        given.values[TOKEN_PADDR] = hash_number(hash_number(-draw)) >> 17;
        given.values[TOKEN_EXPID] = given.known[TOKEN_EXPID] = true;
        uint64_t key;
        if (formula_evaluate(formula, &given, &key))
            map_insert(&keys, key, 0, NULL);
    }
    return keys.count <= DRAWS / 4 ? keys.count : 0;
}

static struct error *weigh(const struct survey *survey, const char *object,
                           struct balance *balance) {
    CLEANUP(formula_cleanup) struct formula *formula = NULL;
    TRY(objects_formula(analysis_objects(survey->analysis), (struct expr_request){object, ROLE_KEY},
                        &formula));
    struct shape shape = formula_shape(formula);
    balance->is_by_address = shape.uses[TOKEN_VADDR] || shape.uses[TOKEN_PADDR];
    bool is_of_memory = balance->is_by_address || shape.uses[TOKEN_EA_LGRP];
    balance->metric = is_of_memory || !survey->cpu ? "mem" : "cpu";
    AUTO_FREE char *metrics = format_string("%s,samples", balance->metric);
    AUTO_FREE char *filter = survey_filter(survey, kind_filter(KINDS_IN_MEM));
    struct query query = {filter, {object}, 1, metrics, balance->metric, .limit = ROWS_JUDGED + 1};
    TRY(query_run(survey->analysis, &query, &balance->table));

    const struct table *table = &balance->table;
    AUTO_FREE char *unknown =
        format_string("%s && !KNOWN(%s)", kind_filter(KINDS_IN_MEM), table->objects[0].term);
    AUTO_TABLE struct table unplaced = {0};
    TRY(survey_ask(survey, (struct question){unknown, .metrics = metrics}, &unplaced));
    balance->cost = total(table, 0) - total(&unplaced, 0);
    balance->samples = total(table, 1) - total(&unplaced, 1);
    balance->rows = table->groups - (total(&unplaced, 1) > 0);
    if (balance->is_by_address)
        balance->rows = max_u64(balance->rows, possible_keys(formula));
    return NULL;
}

static double share_of_row(const struct balance *balance, size_t row) {
    return fraction((double)cell(&balance->table, row, 0), (double)balance->cost);
}

static bool takes_too_much(const struct balance *balance, size_t row) {
    double share = share_of_row(balance, row), rows = (double)balance->rows;
    double samples = (double)cell(&balance->table, row, 1);
    // Chance moves a row's share by about one part in the root of its samples.
    bool is_beyond_chance = share - 1 / rows >= LEAST_SIGMAS * sqrt(share / rows / samples);
    return balance->table.rows[row].keys[0].known && samples >= LEAST_SAMPLES &&
           share >= LEAST_SHARE && share * (rows - 1) >= LEAST_EXCESS * (1 - share) &&
           is_beyond_chance;
}

static struct error *exhibit_data(const struct survey *survey, struct finding *finding,
                                  const char *clause) {
    static const char *const columns[] = {"share", "data", NULL};
    static const enum catalog_table tables[] = {TABLE_VARIABLES, TABLE_SITES, TABLE_REGIONS};
    AUTO_TABLE struct table data = {0};
    TRY(survey_ask(survey,
                   (struct question){clause, {"DOBJ", "ALLOC_SITE", "REGION"}, "mem", DATA_SHOWN},
                   &data));
    finding_begin_exhibit(finding, "data", "The data behind it", columns);
    for (size_t row = 0; row < data.row_count; row++) {
        char *name = NULL;
        for (size_t i = 0; i < COUNT_OF(tables) && !name; i++)
            name = name_of_row(survey->catalog, tables[i], key_or_zero(&data, row, i));
        double share = fraction((double)cell(&data, row, 0), (double)total(&data, 0));
        if (name && share >= 0.01)
            FINDING_ADD_ROW(finding, SHARE_VALUE(share), text_value(name));
        else
            free(name);
    }
    return NULL;
}

struct crowd {              // the lines in a row
    uint64_t lines, stride; // 0 where they lie at no even distance
    uint64_t hottest;
    double hottest_share;
};

static struct error *measure_crowd(const struct survey *survey, const char *clause,
                                   struct crowd *crowd) {
    AUTO_FREE char *line = format_string(
        "%s/%" PRIu64, survey_has(survey, COLUMN_VADDR) ? "VADDR" : "PADDR", survey->line_size);
    AUTO_TABLE struct table lines = {0};
    TRY(survey_ask(survey, (struct question){clause, {line}, "mem", 8}, &lines));
    *crowd = (struct crowd){.lines = lines.groups};
    if (!lines.row_count)
        return NULL;
    crowd->hottest = key_or_zero(&lines, 0, 0) * survey->line_size;
    crowd->hottest_share = fraction((double)cell(&lines, 0, 0), (double)total(&lines, 0));
    uint64_t differing = 0;
    for (size_t row = 1; row < lines.row_count; row++)
        differing |= key_or_zero(&lines, row, 0) ^ key_or_zero(&lines, 0, 0);
    crowd->stride = lines.row_count > 3 ? (differing & -differing) * survey->line_size : 0;
    return NULL;
}

// Lines compete for a set only where one thread loads more of them than it has ways, again and
// again. First touches, streams of stores and each thread's own stack line crowd a set harmlessly.
static struct error *is_conflict(const struct survey *survey, const char *clause, uint64_t cost,
                                 uint64_t ways, bool *is_so) {
    AUTO_FREE char *loads =
        format_string("%s && (!KNOWN(IS_LOAD) || IS_LOAD) && (!KNOWN(LOOP_PATTERN) || LOOP_PATTERN "
                      "!= PATTERN_SEQUENTIAL)",
                      clause);
    AUTO_FREE char *line = format_string("VADDR/%" PRIu64, survey->line_size);
    const char *user = survey_has(survey, COLUMN_THREAD) ? "THREAD_UID" : "CPUID";
    AUTO_TABLE struct table lines = {0};
    TRY(survey_ask(survey, (struct question){loads, {user, line}, "mem,samples", LINES_READ},
                   &lines));
    CLEANUP(map_deinit) struct map reused = {0}; // lines, by user
    for (size_t row = 0; row < lines.row_count; row++)
        map_insert(&reused, key_or_zero(&lines, row, 0), 0, NULL)->number +=
            cell(&lines, row, 1) > 1;
    uint64_t competing = 0;
    for (size_t row = 0; row < lines.row_count; row++)
        if (cell(&lines, row, 1) > 1 &&
            map_find(&reused, key_or_zero(&lines, row, 0), 0)->number > ways)
            competing += cell(&lines, row, 0);
    bool is_explained;
    TRY(memory_cost_is_explained(survey, clause, cost, &is_explained));
    *is_so = competing > cost / 2 && !is_explained;
    return NULL;
}

static void advise(const struct survey *survey, struct finding *finding,
                   const struct balance *balance, const struct crowd *crowd) {
    if (!balance->is_by_address) {
        text_add(&finding->advice, "Spread the work: cut it into smaller pieces and hand them out "
                                   "as threads come free, and place data where it is used.");
    } else if (crowd->hottest_share > 0.5) {
        text_format(&finding->summary, " Most of that is one line, at 0x%" PRIx64 ".",
                    crowd->hottest);
        text_add(&finding->advice, "Moving the line would only move the load. Use it less, or "
                                   "split what it holds over several lines.");
    } else {
        text_format(&finding->summary, " %s fall on it", show_counted(crowd->lines, "line").text);
        if (crowd->stride > survey->line_size)
            text_format(&finding->summary, ", the hottest a multiple of %s apart",
                        show_bytes(crowd->stride).text);
        text_add(&finding->summary, ".");
        text_format(&finding->advice,
                    "Break the stride: pad each row or element by one line (%" PRIu64
                    " bytes), so that its size is no power of two, or walk the data in the order "
                    "in which it lies.",
                    survey->line_size);
    }
}

static char *row_name(const struct balance *balance, size_t row) {
    const struct table *table = &balance->table;
    const char *label = table->rows[row].labels[0];
    AUTO_FREE char *name = printable_copy(balance->ways ? "L1 set" : table->objects[0].name);
    if (table->objects[0].style == KEY_NAMED && label)
        return format_string("%s %s", name, label);
    return format_string(label ? "%s %s (%s)" : "%s %s", name, table_key_text(table, row, 0).text,
                         label);
}

static struct error *judge_row(struct survey *survey, const struct balance *balance, size_t row) {
    uint64_t cost = cell(&balance->table, row, 0), stack;
    bool is_cpu = balance->metric[0] == 'c';
    double time = is_cpu ? (double)cost : time_of_memory_cost(survey, cost);
    if (!takes_too_much(balance, row) ||
        (balance->ways && time < LEAST_SHARE_UNASKED * survey->busy))
        return NULL;
    AUTO_FREE char *clause = table_row_clause(&balance->table, row);
    struct crowd crowd = {0};
    if (balance->is_by_address)
        TRY(measure_crowd(survey, clause, &crowd));
    bool is_finding = !balance->ways;
    if (balance->ways && crowd.hottest_share <= 1.0 / 6)
        TRY(is_conflict(survey, clause, cost, balance->ways, &is_finding));
    if (!is_finding)
        return NULL;
    struct finding *finding = survey_add_finding(survey, &imbalance_kind, time, clause);
    finding->object = row_name(balance, row);
    finding->address = balance->is_by_address ? ADDRESS_VALUE(crowd.hottest) : NO_VALUE;
    finding->report_options =
        copy_string(balance->is_by_address ? "--by VA_Line,Function" : "--by Function");
    double share = share_of_row(balance, row), even = 1 / (double)balance->rows;
    text_format(&finding->summary,
                "%s takes %.0f%% of the %s, %.1f times the %.2g%% that is the even share of %s.",
                finding->object, 100 * share, is_cpu ? "CPU time" : "memory cost", share / even,
                100 * even, show_count(balance->rows).text);
    advise(survey, finding, balance, &crowd);
    finding_add_value(finding, "by", text_value(printable_copy(balance->table.objects[0].name)));
    finding_add_value(finding, "key",
                      text_value(copy_string(table_key_text(&balance->table, row, 0).text)));
    finding_add_value(finding, "metric", text_value(copy_string(balance->metric)));
    finding_add_value(finding, "row_share", SHARE_VALUE(share));
    finding_add_value(finding, "even_share", SHARE_VALUE(even));
    finding_add_value(finding, "rows", COUNT_VALUE(balance->rows));
    finding_add_value(finding, "lines", crowd.lines ? COUNT_VALUE(crowd.lines) : NO_VALUE);
    TRY(exhibit_data(survey, finding, clause));
    return exhibit_code(survey, finding, "The code behind it", clause, balance->metric, &stack);
}

static struct error *judge_object(struct survey *survey, const char *object,
                                  struct balance *balance) {
    TRY(weigh(survey, object, balance));
    for (size_t row = 0; balance->rows > 1 && row < balance->table.row_count; row++)
        TRY(judge_row(survey, balance, row));
    return NULL;
}

static void balance_deinit(struct balance *balance) {
    table_deinit(&balance->table);
}

struct error *find_crowded_rows(struct survey *survey, const char *object) {
    CLEANUP(balance_deinit) struct balance balance = {0};
    size_t before = survey->diagnosis->findings.count;
    TRY(judge_object(survey, object, &balance));
    if (survey->diagnosis->findings.count > before)
        return NULL;
    if (!balance.samples)
        survey_note(survey,
                    "no sample has a value for %s, so its balance was not judged; `mobj "
                    "report --by` with it says why.",
                    object);
    else if (balance.samples < 2 * LEAST_SAMPLES)
        survey_note(survey, "too few samples to judge the balance of %s: %" PRIu64 ".", object,
                    balance.samples);
    else if (balance.rows < 2)
        survey_note(survey,
                    "%s has one value in all samples, so there is nothing to compare it with.",
                    object);
    else
        survey_note(survey, "no %s takes far more than its share.", object);
    return NULL;
}

// Only a first-level cache whose ways fit in a page is sure to be indexed by the virtual address.
struct error *find_crowded_cache_set(struct survey *survey) {
    for (uint64_t id = 1; id <= catalog_last_id(survey->catalog, TABLE_CACHES); id++) {
        const struct cache_row *cache = catalog_cache(survey->catalog, id);
        if (cache->level != 1 || __builtin_popcountll(cache->sets) != 1 ||
            cache->sets > catalog_page_size(survey->catalog) / survey->line_size || !cache->ways ||
            !survey_has_memory_time(survey))
            continue;
        AUTO_FREE char *set = format_string("(VADDR>>%d)&0x%" PRIx64,
                                            __builtin_ctzll(survey->line_size), cache->sets - 1);
        AUTO_TABLE struct table top = {0};
        TRY(excerpt_ask(survey, (struct question){"KNOWN(VADDR)", {set}, "mem", 1}, &top));
        if (!top.row_count ||
            time_of_memory_cost(survey, cell(&top, 0, 0)) < LEAST_SHARE_UNASKED / 2 * survey->busy)
            return NULL;
        CLEANUP(balance_deinit) struct balance balance = {.ways = cache->ways};
        return judge_object(survey, set, &balance);
    }
    return NULL;
}
