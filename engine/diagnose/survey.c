#include "diagnose/survey.h"

#include "expr/tokens.h"
#include "query/filter.h"
#include "store/clip.h"
#include "store/facts.h"
#include "store/geometry.h"

#include <inttypes.h>
#include <string.h>

#define LEAST_SHARE_OF_RUN 0.01
#define KERNEL_START UINT64_C(0xffff000000000000)
#define MEMORY_WITH_KERNEL "VADDR >= 0xffff000000000000 ? (1<<32) + EXPID : BACKING"

static const char *memory_key_of(struct analysis *analysis) {
    struct column_summary addresses =
        experiment_column(analysis_experiment(analysis), COLUMN_VADDR);
    return addresses.known && addresses.max >= KERNEL_START ? MEMORY_WITH_KERNEL : "BACKING";
}

static void index_threads(struct survey *survey) {
    AUTO_FREE uint64_t *uids = thread_uids(survey->catalog);
    for (uint64_t id = 1; id <= catalog_last_id(survey->catalog, TABLE_THREADS); id++)
        map_insert(&survey->thread_rows, uids[id], 0, NULL)->number = id;
}

uint64_t survey_sum_of_facts(const struct survey *survey, const char *name) {
    uint64_t sum = 0;
    for (size_t file = experiment_file_count(analysis_experiment(survey->analysis)); file; file--)
        if (survey_covers(survey, file))
            sum += fact_number(survey->catalog, file, name, 0);
    return sum;
}

// Time without samples has no place in the run, so a filter gets the part that its samples have.
static struct error *add_up_unsampled(struct survey *survey) {
    survey->unsampled = (double)survey_sum_of_facts(survey, FACT_MISSED_CPU);
    struct clip clip = experiment_clip(analysis_experiment(survey->analysis));
    uint64_t duration = fact_number(survey->catalog, survey->request->experiment, FACT_DURATION, 0);
    if (clip.to && duration)
        survey->unsampled *= fraction(
            (double)(min_u64(clip.to, duration) - min_u64(clip.from, duration)), (double)duration);
    if (!survey->unsampled || !survey_is_filtered(survey))
        return NULL;
    AUTO_TABLE struct table all = {0};
    TRY(survey_ask(
        survey,
        (struct question){.by = {"IS_KERNEL && !IS_ESTIMATED"}, "cpu", .ignores_filter = true},
        &all));
    survey->unsampled *= fraction((double)survey->cpu, (double)total(&all, 0));
    for (size_t row = 0; row < all.row_count; row++)
        survey->sees_kernel |= key_or_zero(&all, row, 0);
    return NULL;
}

enum { // the bits of SORT_OF_SAMPLE
    HAS_ADDRESS = 1,
    HAS_NO_ACCESS = 2,
    HAS_ACCESS = 4,
    IS_SPINNING = 8,
    IS_IN_KERNEL = 16,
    IS_AN_ESTIMATE = 32
};

#define SORT_OF_SAMPLE                                                                             \
    "(KNOWN(VADDR) || KNOWN(PADDR)) | (KNOWN(REASON) && REASON == REASON_NO_ACCESS) << 1 | "       \
    "(" TOUCHES_MEMORY ") << 2 | " IN_OWN_SPIN " << 3 | IS_KERNEL << 4 | IS_ESTIMATED << 5"

// Returns the share of the costs whose address is missing.
static double divide_samples(struct survey *survey, const struct table *all) {
    uint64_t missing = 0, samples = total(all, 0);
    // Beside hardware samples, those of the clock are not meant to have an address.
    size_t cost = survey->mem && !survey_has_clock_costs(survey) ? 2 : survey->cpu ? 1 : 0;
    survey->diagnosis->samples = samples;
    for (size_t row = 0; row < all->row_count; row++) {
        uint64_t sort = key_or_zero(all, row, 0);
        survey->diagnosis->with_address += sort & HAS_ADDRESS ? cell(all, row, 0) : 0;
        survey->without_access += sort & HAS_NO_ACCESS ? cell(all, row, 0) : 0;
        survey->activities[sort & IS_SPINNING    ? SPINNING
                           : sort & IS_IN_KERNEL ? IN_KERNEL
                           : sort & HAS_ACCESS   ? ACCESSING
                                                 : COMPUTING] += cell(all, row, 1);
        missing += sort & (HAS_ADDRESS | HAS_NO_ACCESS | IS_IN_KERNEL) ? 0 : cell(all, row, cost);
        survey->sees_kernel |= sort & IS_IN_KERNEL && !(sort & IS_AN_ESTIMATE);
    }
    return fraction((double)missing, (double)total(all, cost));
}

static struct error *add_up(struct survey *survey) {
    AUTO_TABLE struct table all = {0};
    TRY(survey_ask(survey,
                   (struct question){.by = {SORT_OF_SAMPLE},
                                     .metrics = "samples,cpu,mem,sync,idle,blocked,preempted"},
                   &all));
    survey->cpu = total(&all, 1);
    survey->mem = total(&all, 2);
    survey->mem_unit = strcmp(all.metrics[2].unit, "ns") == 0       ? "ns"
                       : strcmp(all.metrics[2].unit, "cycles") == 0 ? "cycles"
                                                                    : "samples";
    survey->sync = total(&all, 3);
    survey->idle = total(&all, 4);
    survey->blocked = total(&all, 5);
    survey->preempted = total(&all, 6);
    uint64_t length = max_u64(survey->range.to - survey->range.from, 1);
    survey->busy = (double)(survey->cpu ?: survey->mem ? length : 0);
    survey->without_address = survey->busy * divide_samples(survey, &all);
    return add_up_unsampled(survey);
}

static void choose_memory_cost(struct survey *survey) {
    const char *source = fact_text(survey->catalog, survey->request->experiment, FACT_SOURCE) ?: "";
    const char *unit = fact_text(survey->catalog, survey->request->experiment, FACT_MEM_UNIT) ?: "";
    bool counts_events =
        fact_number(survey->catalog, survey->request->experiment, FACT_MEM_TIME, 0);
    survey->goes_by_clock = counts_events || (!strcmp(source, "hardware") && !strcmp(unit, "ns"));
    survey->mem_metric = counts_events ? "mem_time" : "mem";
}

static struct column_summary survey_column(const struct survey *survey, enum column column) {
    const struct experiment *experiment = analysis_experiment(survey->analysis);
    struct column_summary whole = {0};
    for (size_t i = 0; i < experiment_chunk_count(experiment); i++)
        if (survey_covers(survey, experiment_chunk(experiment, i)->experiment))
            summary_merge(&whole, experiment_chunk(experiment, i)->columns[column]);
    return whole;
}

// One file's run ends before the longest of them does.
static void end_range_with_file(struct survey *survey) {
    struct column_summary times = survey_column(survey, COLUMN_TSTAMP);
    if (!survey->request->experiment || !times.known)
        return;
    survey->range.to =
        max_u64(times.max + (times.max < UINT64_MAX),
                fact_number(survey->catalog, survey->request->experiment, FACT_DURATION, 0));
}

struct error *survey_init(struct survey *survey, struct analysis *analysis,
                          const struct diagnose_request *request, struct diagnosis *diagnosis) {
    *survey = (struct survey){
        .analysis = analysis,
        .catalog = analysis_catalog(analysis),
        .request = request,
        .diagnosis = diagnosis,
        .memory_key = memory_key_of(analysis),
        .range = recorded_time_range(analysis),
        .line_size = catalog_line_size(analysis_catalog(analysis)),
    };
    end_range_with_file(survey);
    choose_memory_cost(survey);
    index_threads(survey);
    return add_up(survey);
}

void survey_deinit(struct survey *survey) {
    free(survey->excerpt);
    map_deinit(&survey->thread_rows);
    ARRAY_FREE(&survey->claims);
    ARRAY_FREE(&survey->storm_calls);
    free(survey->own_waits);
    free(survey->left_to_judge);
}

char *filter_in_file(const struct diagnose_request *request, const char *filter) {
    AUTO_FREE char *clause = format_string("EXPID == %" PRIu64, request->experiment);
    return request->experiment ? filter_compose(filter, FILTER_AND, clause)
                               : copy_string(filter ?: "");
}

char *survey_filter(const struct survey *survey, const char *clause) {
    // A HITM costs nothing here, but proves that a line is shared.
    AUTO_FREE char *filter =
        survey->goes_by_clock ? filter_compose(survey->diagnosis->filter, FILTER_AND,
                                               "KIND != KIND_MEMORY || KNOWN(IS_HITM) && IS_HITM")
                              : copy_string(survey->diagnosis->filter);
    return clause ? filter_compose(filter, FILTER_AND, clause) : TAKE(filter);
}

static char *spell_metrics(const struct survey *survey, const char *metrics) {
    AUTO_FREE char *copy = copy_string(metrics);
    struct text spelled = {0};
    for (char *rest = copy, *name; (name = strsep(&rest, ","));)
        text_format(&spelled, "%s%s", strcmp(name, "mem") ? name : survey->mem_metric,
                    rest ? "," : "");
    return text_take(&spelled);
}

struct error *survey_ask(const struct survey *survey, struct question question,
                         struct table *table) {
    AUTO_FREE char *whole = survey_filter(survey, question.clause);
    AUTO_FREE char *filter = survey->left_to_judge
                                 ? filter_compose(whole, FILTER_AND, survey->left_to_judge)
                                 : TAKE(whole);
    AUTO_FREE char *metrics = spell_metrics(survey, question.metrics);
    AUTO_FREE char *sort = copy_substring(metrics, strcspn(metrics, ","));
    AUTO_FREE char *unfiltered = filter_in_file(survey->request, question.clause);
    struct query query = {.filter = question.ignores_filter ? unfiltered : filter,
                          .metrics = metrics,
                          .sort = sort,
                          .limit = question.limit,
                          .bare = true};
    // As a key, a bare name would be the object of that name, which an rc file may have redefined.
    CLEANUP(string_list_deinit) string_list keys = {0};
    for (size_t i = 0; i < COUNT_OF(question.by) && question.by[i]; i++) {
        ARRAY_PUSH(&keys, format_string("(%s)+0", question.by[i]));
        query.by[query.by_count++] = keys.items[i];
    }
    return query_run(survey->analysis, &query, table);
}

bool survey_has(const struct survey *survey, enum column column) {
    return survey_column(survey, column).known;
}

bool survey_has_several(const struct survey *survey, enum column column) {
    struct column_summary summary = survey_column(survey, column);
    return summary.known && summary.min != summary.max;
}

bool survey_is_overloaded(const struct survey *survey) {
    return survey->preempted > survey->cpu;
}

bool survey_has_clock_costs(const struct survey *survey) {
    return strcmp(survey->mem_unit, "ns") == 0;
}

bool survey_has_memory_time(const struct survey *survey) {
    return survey->mem &&
           (survey_has_clock_costs(survey) ||
            !fact_number(survey->catalog, survey->request->experiment, FACT_MEM_FAULTS, 0));
}

void survey_note(struct survey *survey, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *note = format_string_v(format, arguments);
    va_end(arguments);
    ARRAY_PUSH(&survey->diagnosis->notes, printable_copy(note));
}

void survey_add_unjudged(struct survey *survey, const char *what, double time, const char *why,
                         const char *remedy) {
    ARRAY_EACH(earlier, &survey->diagnosis->unjudged)
        if (strcmp(earlier->what, what) == 0)
            return;
    ARRAY_PUSH(
        &survey->diagnosis->unjudged,
        (struct unjudged){printable_copy(what), printable_copy(why), printable_copy(remedy), time});
}

void survey_add_unjudged_sleep(struct survey *survey, const char *what, double time,
                               const char *why, const char *remedy) {
    AUTO_FREE char *words =
        format_string("Threads slept %s in all. %s", show_duration((uint64_t)time).text, why);
    survey_add_unjudged(survey, what, 0, words, remedy);
}

struct finding *survey_add_finding(struct survey *survey, const struct finding_kind *kind,
                                   double time, const char *clause) {
    finding_list *findings = &survey->diagnosis->findings;
    ARRAY_PUSH(findings, (struct finding){
                             .kind = kind, .time = time, .filter = survey_filter(survey, clause)});
    return &findings->items[findings->count - 1];
}

// Latencies overlap, so they are not time: they only say how to divide it.
double time_of_memory_cost(const struct survey *survey, uint64_t mem) {
    return survey_has_clock_costs(survey)
               ? (double)mem
               : survey->busy * fraction((double)mem, (double)survey->mem);
}

struct error *memory_cost_is_explained(const struct survey *survey, const char *clause,
                                       uint64_t cost, bool *is_explained) {
    *is_explained = false;
    ARRAY_EACH(finding, &survey->diagnosis->findings) {
        if (finding->kind->rule != find_sharing && finding->kind->rule != find_slow_access)
            continue;
        AUTO_FREE char *both = format_string("(%s) && (%s)", finding->filter, clause);
        AUTO_TABLE struct table common = {0};
        TRY(survey_ask(survey, (struct question){both, .metrics = "mem"}, &common));
        *is_explained |= total(&common, 0) > cost / 2;
    }
    return NULL;
}

struct value memory_cost_value(const struct survey *survey, uint64_t mem) {
    return survey_has_clock_costs(survey) ? TIME_VALUE(mem) : COUNT_VALUE(mem);
}

bool wait_matters(const struct survey *survey, uint64_t time, double least_share) {
    double length = (double)(survey->range.to - survey->range.from);
    return time && (double)time >= least_share * (survey->busy + survey->waiting) &&
           (survey_is_filtered(survey) || (double)time >= LEAST_SHARE_OF_RUN * length);
}
