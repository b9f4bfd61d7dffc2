#include "diagnose/sharing/lines.h"

#include "diagnose/excerpt.h"
#include "diagnose/locations.h"
#include "diagnose/sharing/line_columns.h"
#include "query/run/scan.h"

#include <inttypes.h>

enum {
    LINES_LIMIT = 2048,
    LEAST_SAMPLES = 6,
    KEPT_IN_ALL = 300000, // about so many samples are kept,
    KEPT_OF_A_LINE = 200, // but so many of each line that has them
    KEPT_AS_ONE = 20000,
    SAMPLES_A_STRETCH = 2048,
};

enum {
    IS_STORE = LINE_COLUMNS,
    IS_HITM,
    ORIGIN,
    STEP,
    GOROUTINE,
    RUNNING,
    COLUMNS
};

typedef ARRAY(struct line_sample) sample_list;

struct gatherer { // one worker's
    sample_list samples;
    uint64_t seen;
    char apart[128]; // from the next worker's line
};

struct gathering {
    const struct lines *lines;
    uint64_t stretch; // ns; 0 where samples have no time
    struct gatherer *gatherers;
    bool is_one_line; // the first, whatever the address
};

static void choose_keys(const struct survey *survey, struct lines *lines) {
    const struct experiment *experiment = analysis_experiment(survey->analysis);
    double virtual = experiment_column(experiment, COLUMN_VADDR).known;
    double physical = experiment_column(experiment, COLUMN_PADDR).known;
    bool may_be_shared =
        survey_has_several(survey, COLUMN_SPACE) && !survey_has(survey, COLUMN_MAPPING);
    lines->is_physical = physical > (may_be_shared ? 0.8 : 2) * virtual;
    lines->memory_key = lines->is_physical ? "EXPID" : survey->memory_key;
    lines->address_key = lines->is_physical ? "PADDR" : "BACKING_ADDR";
    lines->thread_key = survey_has(survey, COLUMN_THREAD) ? "THREAD_UID" : "CPUID";
    lines->shift = (unsigned)__builtin_ctzll(survey->line_size);
}

// Counting millions of lines is slow, so an excerpt says which are worth it.
static struct error *ask_for_lines(const struct survey *survey, const struct lines *lines,
                                   struct table *table) {
    AUTO_FREE char *number = format_string("%s>>%u", lines->address_key, lines->shift);
    struct question question = {NULL, {lines->memory_key, number}, "mem,samples", LINES_LIMIT};
    AUTO_TABLE struct table likely = {0};
    if (survey->excerpt)
        TRY(excerpt_ask(survey, question, &likely));
    AUTO_ARRAY number_list numbers = {0};
    for (size_t row = 0; row < likely.row_count; row++)
        ARRAY_PUSH(&numbers, key_or_zero(&likely, row, 1));
    AUTO_FREE char *test = lines_test(lines, &numbers);
    AUTO_FREE char *clause = numbers.count ? format_string("%s%s", lines->address_key, test) : NULL;
    question.clause = clause;
    return survey_ask(survey, question, table);
}

static struct error *choose_lines(const struct survey *survey, struct lines *lines) {
    AUTO_TABLE struct table table = {0};
    TRY(ask_for_lines(survey, lines, &table));
    uint64_t samples = 0;
    for (size_t row = 0; row < table.row_count; row++) {
        struct location line = row_location(&table, row);
        if (!line.address && (!table.rows[row].keys[1].known || lines->is_physical ||
                              memory_is_private(survey, line.memory)))
            continue; // no address, or a null one
        if (cell(&table, row, 1) < LEAST_SAMPLES)
            continue;
        map_insert(&lines->index, line.memory, line.address, NULL)->number = lines->list.count;
        ARRAY_PUSH(&lines->list, (struct line){line.memory, line.address, cell(&table, row, 0),
                                               cell(&table, row, 1)});
        samples += cell(&table, row, 1);
    }
    ARRAY_EACH(line, &lines->list)
        line->stride = 1 + min_u64(samples / KEPT_IN_ALL, line->sample_count / KEPT_OF_A_LINE);
    return NULL;
}

static struct line_sample sample_at(const struct scan_column *columns, size_t row,
                                    uint64_t line_size) {
    struct line_sample sample = line_sample_at(columns, row, line_size, 1);
    sample.step = (uint32_t)min_u64(columns[STEP].values[row], UINT32_MAX);
    sample.order = (uint32_t)hash_number(hash_number(sample.thread + row) + sample.time);
    sample.goroutine = (uint32_t)columns[GOROUTINE].values[row];
    sample.is_store = columns[IS_STORE].values[row];
    sample.is_hitm = columns[IS_HITM].values[row];
    sample.ran_alone = columns[RUNNING].values[row] == 1;
    sample.is_resampled = columns[ORIGIN].values[row] == ORIGIN_RESAMPLED;
    return sample;
}

// Whole stretches of time are kept or dropped, so that samples keep their neighbours.
static struct error *gather_batch(void *context, unsigned worker, const struct scan_batch *batch) {
    const struct gathering *gathering = context;
    const struct lines *lines = gathering->lines;
    struct gatherer *gatherer = &gathering->gatherers[worker];
    const struct scan_column *columns = batch->columns;
    for (size_t row = 0; row < batch->rows; row++) {
        const struct map_entry *entry =
            gathering->is_one_line ? &(struct map_entry){0}
                                   : map_find(&lines->index, columns[MEMORY].values[row],
                                              columns[ADDRESS].values[row] >> lines->shift);
        if (!entry || !columns[THREAD].known[row])
            continue;
        uint64_t stretch =
            gathering->stretch ? columns[TIME].values[row] / gathering->stretch : gatherer->seen++;
        if (hash_number(stretch) > UINT64_MAX / lines->list.items[entry->number].stride)
            continue;
        struct line_sample sample = sample_at(columns, row, UINT64_C(1) << lines->shift);
        sample.line = (uint32_t)entry->number;
        ARRAY_PUSH(&gatherer->samples, sample);
    }
    return NULL;
}

static int compare_samples(const void *left_item, const void *right_item) {
    const struct line_sample *left = left_item, *right = right_item;
    return THREE_WAY(left->time, right->time)
               ?: THREE_WAY(left->order, right->order) ?: THREE_WAY(left->thread, right->thread);
}

static void hand_out_samples(struct lines *lines, const struct gatherer *gatherers, size_t count) {
    for (size_t i = 0; i < count; i++) {
        ARRAY_EACH(sample, &gatherers[i].samples)
            lines->list.items[sample->line].kept++;
        lines->samples.count += gatherers[i].samples.count;
    }
    ARRAY_RESERVE(&lines->samples, lines->samples.count + 1);
    AUTO_FREE size_t *next = allocate(lines->list.count, sizeof *next);
    for (size_t i = 1; i < lines->list.count; i++)
        next[i] = next[i - 1] + lines->list.items[i - 1].kept;
    for (size_t i = 0; i < count; i++)
        ARRAY_EACH(sample, &gatherers[i].samples)
            lines->samples.items[next[sample->line]++] = *sample;
    for (size_t i = 0; i < lines->list.count; i++) {
        struct line *line = &lines->list.items[i];
        struct line_sample *first = lines->samples.items + next[i] - line->kept;
        qsort(first, line->kept, sizeof *first, compare_samples);
        line->samples = first;
    }
}

static uint64_t stretch_length(const struct survey *survey) {
    if (!survey_has_several(survey, COLUMN_TSTAMP))
        return 0;
    uint64_t stretches = survey->diagnosis->samples / SAMPLES_A_STRETCH + 1;
    return (survey->range.to - survey->range.from) / stretches + 1;
}

static struct error *gather(const struct survey *survey, struct lines *lines, const char *filter,
                            bool is_one_line) {
    const char *const columns[COLUMNS] = {
        LINE_COLUMN_NAMES(lines), "IS_STORE",       "IS_HITM", "ORIGIN", "LOOP_STRIDE",
        "GOROUTINE_ID",           "THREADS_RUNNING"};
    unsigned workers = analysis_worker_count(survey->analysis);
    AUTO_FREE struct gatherer *gatherers = allocate(workers, sizeof *gatherers);
    struct gathering gathering = {lines, stretch_length(survey), gatherers, is_one_line};
    struct error *error =
        scan_parallel(survey->analysis, &(struct scan_request){filter, columns, COLUMNS},
                      gather_batch, &gathering);
    hand_out_samples(lines, gatherers, workers);
    for (unsigned worker = 0; worker < workers; worker++)
        ARRAY_FREE(&gatherers[worker].samples);
    return error;
}

struct error *lines_gather(const struct survey *survey, struct lines *lines) {
    choose_keys(survey, lines);
    TRY(choose_lines(survey, lines));
    if (!lines->list.count)
        return NULL;
    AUTO_ARRAY number_list numbers = {0};
    ARRAY_EACH(line, &lines->list)
        ARRAY_PUSH(&numbers, line->number);
    AUTO_FREE char *filter = lines_scan_filter(survey, lines, &numbers, false);
    return gather(survey, lines, filter, false);
}

struct error *lines_gather_as_one(const struct survey *survey, const struct lines *lines,
                                  const char *clause, struct line *line) {
    line->stride = 1 + (uint64_t)((double)line->sample_count / survey->excerpt_scale) / KEPT_AS_ONE;
    struct lines one = {lines->memory_key, lines->address_key, lines->thread_key,
                        .shift = lines->shift, .list = {.items = line, .count = 1}};
    AUTO_FREE char *samples = format_string("%s && %s", clause, kind_filter(KINDS_IN_MEM));
    AUTO_FREE char *part = excerpt_clause(survey, samples);
    AUTO_FREE char *filter = survey_filter(survey, part);
    return gather(survey, &one, filter, true);
}

uint64_t usual_stack_on(const struct line *line) {
    CLEANUP(map_deinit) struct map counts = {0};
    uint64_t best = 0, most = 0;
    for (size_t i = 0; i < line->kept; i++) {
        uint64_t count = ++map_insert(&counts, line->samples[i].stack, 0, NULL)->number;
        best = count > most ? line->samples[i].stack : best;
        most = max_u64(most, count);
    }
    return best;
}

void lines_deinit(struct lines *lines) {
    ARRAY_FREE(&lines->list);
    ARRAY_FREE(&lines->samples);
    map_deinit(&lines->index);
}

char *lines_test(const struct lines *lines, const number_list *numbers) {
    AUTO_TEXT struct text test = {0};
    text_format(&test, ">>%u %s", lines->shift, numbers->count == 1 ? "== " : "IN (");
    for (size_t i = 0; i < numbers->count; i++)
        text_format(&test, "%s0x%" PRIx64, i ? "," : "", numbers->items[i]);
    text_add(&test, numbers->count == 1 ? "" : ")");
    return text_take(&test);
}

char *lines_scan_filter(const struct survey *survey, const struct lines *lines,
                        const number_list *numbers, bool with_watched) {
    AUTO_FREE char *test = lines_test(lines, numbers);
    AUTO_FREE char *clause =
        format_string("%s%s && (%s%s)", lines->address_key, test, kind_filter(KINDS_IN_MEM),
                      with_watched ? " || KIND == KIND_WATCH" : "");
    return survey_filter(survey, clause);
}
