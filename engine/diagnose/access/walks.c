#include "diagnose/access/walks.h"

#include "diagnose/access/footprint.h"
#include "diagnose/data_keys.h"
#include "diagnose/excerpt.h"
#include "query/run/scan.h"

#include <complex.h>
#include <inttypes.h>
#include <math.h>

enum {
    WALKS_READ = 10,
    LEAST_SAMPLES = 30,
    SAMPLES_KEPT = 4096,
    RUN = 64, // samples that are kept or dropped together, so that they keep their neighbours
    MOST_REACH = 1 << 20, // bytes that a few successive hops of a chase are taken to cover
    FEW_COLUMNS = 3,
    STEPS_TRIED = 512,
    SPEEDS = 32, // tried in each direction, up to one round between two samples
};

#define LEAST_SHARE 0.1
#define STEADY 0.3 // the mean of the steps between samples, each taken as a turn of a circle
#define BEYOND_CHANCE 3

enum {
    TIME,
    THREAD,
    ADDRESS,
    INSTRUCTION,
    FIELD,
    TYPE,
    SIZE,
    PAGE_SIZE,
    STRIDE,
    TURNS,
    IS_LOAD,
    IS_RESAMPLED,
    COLUMNS
};

static const char *const columns[COLUMNS] = {
    [TIME] = "TSTAMP+0",        [THREAD] = "THREAD_UID+0",
    [ADDRESS] = "VADDR+0",      [INSTRUCTION] = "INSTRUCTION+0",
    [FIELD] = "DATA_FIELD+0",   [TYPE] = "DATA_TYPE+0",
    [SIZE] = "SIZE+0",          [PAGE_SIZE] = "EA_PAGESIZE+0",
    [STRIDE] = "LOOP_STRIDE+1", [TURNS] = "LOOP_TURNS+0",
    [IS_LOAD] = "IS_LOAD+0",    [IS_RESAMPLED] = "ORIGIN == ORIGIN_RESAMPLED"};

struct sample {
    uint64_t of[COLUMNS]; // 0 where unknown
};

typedef ARRAY(struct sample) sample_list;

struct gatherer { // one worker's
    sample_list samples;
    uint64_t seen, thinning;
    char apart[128]; // from the next worker's line
};

static struct error *gather_batch(void *context, unsigned worker, const struct scan_batch *batch) {
    struct gatherer *gatherer = (struct gatherer *)context + worker;
    for (size_t row = 0; row < batch->rows; row++) {
        if (gatherer->seen++ / RUN % gatherer->thinning)
            continue;
        struct sample sample;
        for (size_t column = 0; column < COLUMNS; column++)
            sample.of[column] = batch->columns[column].values[row];
        ARRAY_PUSH(&gatherer->samples, sample);
    }
    return NULL;
}

static int compare_samples(const void *left_item, const void *right_item) {
    const uint64_t *left = ((const struct sample *)left_item)->of,
                   *right = ((const struct sample *)right_item)->of;
    return THREE_WAY(left[THREAD], right[THREAD]) ?: THREE_WAY(left[INSTRUCTION], right[INSTRUCTION])
           ?: THREE_WAY(left[TIME], right[TIME]) ?: THREE_WAY(hash_number(left[ADDRESS]), hash_number(right[ADDRESS]));
}

static struct error *gather_samples(const struct survey *survey, const struct walk *walk,
                                    uint64_t count, sample_list *samples) {
    unsigned workers = analysis_worker_count(survey->analysis);
    AUTO_FREE struct gatherer *gatherers = allocate(workers, sizeof *gatherers);
    for (unsigned worker = 0; worker < workers; worker++)
        gatherers[worker].thinning =
            1 + (uint64_t)((double)count / survey->excerpt_scale) / SAMPLES_KEPT;
    AUTO_FREE char *clause = format_string("%s && KNOWN(VADDR)", walk->clause);
    AUTO_FREE char *part = excerpt_clause(survey, clause);
    AUTO_FREE char *filter = survey_filter(survey, part);
    struct error *error =
        scan_parallel(survey->analysis, &(struct scan_request){filter, columns, COLUMNS},
                      gather_batch, gatherers);
    for (unsigned worker = 0; worker < workers; worker++) {
        ARRAY_EACH(sample, &gatherers[worker].samples)
            ARRAY_PUSH(samples, *sample);
        ARRAY_FREE(&gatherers[worker].samples);
    }
    ARRAY_SORT(samples, compare_samples);
    return error;
}

static uint64_t quantile(number_list *numbers, double part) {
    ARRAY_SORT(numbers, compare_numbers);
    return numbers->count ? numbers->items[(size_t)(part * (double)(numbers->count - 1))] : 0;
}

// Of the known values, if there are enough of them to go by.
static uint64_t quantile_of(const sample_list *samples, unsigned column, double part) {
    AUTO_ARRAY number_list values = {0};
    ARRAY_EACH(sample, samples)
        if (sample->of[column])
            ARRAY_PUSH(&values, sample->of[column]);
    return values.count * 16 >= samples->count ? quantile(&values, part) : 0;
}

// Among the samples of one instruction, or of all for 0.
static uint64_t commonest(const sample_list *samples, unsigned column, uint64_t instruction) {
    CLEANUP(map_deinit) struct map counts = {0};
    uint64_t best = 0, most = 0;
    ARRAY_EACH(sample, samples) {
        if (!sample->of[column] || (instruction && sample->of[INSTRUCTION] != instruction))
            continue;
        uint64_t count = ++map_insert(&counts, sample->of[column], 0, NULL)->number;
        best = count > most ? sample->of[column] : best;
        most = max_u64(most, count);
    }
    return most * 16 >= samples->count ? best : 0;
}

struct step {    // between two samples of one instruction in one thread
    double turn; // the change of rank among the addresses, as a part of all
    double time;
};

typedef ARRAY(struct step) step_list;

// Samples are far apart in time, so a sweep may go round between two. But at the right speed its
// steps all point one way, whereas random ones cancel out at every speed.
static bool has_steady_speed(const step_list *steps, double usual_time) {
    size_t count = min_u64(steps->count, STEPS_TRIED);
    for (int speed = -SPEEDS; speed <= SPEEDS; speed++) {
        double complex sum = 0;
        EACH(step, steps->items, count)
            sum += cexp(2 * M_PI * I * (step->turn - speed * step->time / usual_time / SPEEDS));
        if (cabs(sum) >= fmax(STEADY * (double)count, BEYOND_CHANCE * sqrt((double)count)))
            return true;
    }
    return false;
}

static void measure_order(struct walk *walk, const sample_list *samples,
                          const number_list *sorted) {
    AUTO_ARRAY number_list leaps = {0};
    AUTO_ARRAY number_list times = {0};
    AUTO_ARRAY step_list steps = {0};
    double last_place = 0;
    for (size_t i = 0; i < samples->count; i++) {
        const uint64_t *before = samples->items[i ? i - 1 : 0].of, *now = samples->items[i].of;
        size_t rank = ARRAY_COUNT_LEADING(address, sorted, *address < now[ADDRESS]);
        double place = (double)rank / (double)sorted->count;
        if (before[THREAD] == now[THREAD] && before[INSTRUCTION] == now[INSTRUCTION] &&
            before[ADDRESS] != now[ADDRESS]) {
            ARRAY_PUSH(&steps,
                       (struct step){place - last_place, (double)(now[TIME] - before[TIME])});
            ARRAY_PUSH(&times, now[TIME] - before[TIME]);
            ARRAY_PUSH(&leaps, max_u64(now[ADDRESS], before[ADDRESS]) -
                                   min_u64(now[ADDRESS], before[ADDRESS]));
        }
        last_place = place;
    }
    walk->leap = quantile(&leaps, 0.5);
    walk->gap = quantile(&times, 0.5);
    walk->is_sweep = has_steady_speed(&steps, (double)max_u64(quantile(&times, 0.25), 1));
}

static uint64_t grain_of(const struct walk *walk, const sample_list *samples) {
    uint64_t grain = 0, first = 0;
    ARRAY_EACH(sample, samples) {
        if (sample->of[INSTRUCTION] != walk->instruction)
            continue;
        first = first ?: sample->of[ADDRESS];
        uint64_t rest = distance_u64(first, sample->of[ADDRESS]);
        while (rest) {
            uint64_t next = grain % rest;
            grain = rest;
            rest = next;
        }
    }
    return grain;
}

static bool has_one_column(const struct walk *walk, const sample_list *samples) {
    CLEANUP(map_deinit) struct map offsets = {0};
    ARRAY_EACH(sample, samples)
        if (sample->of[INSTRUCTION] == walk->instruction && sample->of[STRIDE] == walk->stride + 1)
            map_insert(&offsets, sample->of[ADDRESS] % walk->stride, 0, NULL);
    return offsets.count <= FEW_COLUMNS;
}

// Samples that were resampled together have one address, or those of successive turns. Where they
// are the most, the repeats among the few others do not speak for the whole.
static void keep_independent(const struct walk *walk, uint64_t line_size, sample_list *samples) {
    CLEANUP(map_deinit) struct map seen = {0};
    uint64_t step = walk->is_even                    ? walk->stride
                    : walk->pattern == PATTERN_CHASE ? walk->rare_stride
                                                     : 0;
    uint64_t reach =
        min_u64(RUN * min_u64(step, UINT32_MAX), walk->is_even ? UINT64_MAX : MOST_REACH);
    uint64_t last = 0;
    size_t kept = 0;
    ARRAY_EACH(sample, samples) {
        uint64_t address = sample->of[ADDRESS];
        bool is_new;
        map_insert(&seen, address / line_size, 0, &is_new);
        if (!kept || (!sample->of[IS_RESAMPLED] && (is_new || !walk->is_resampled)) ||
            (is_new && distance_u64(address, last) > reach))
            samples->items[kept++] = *sample;
        last = address;
    }
    samples->count = kept;
}

static void measure(const struct survey *survey, struct walk *walk, sample_list *samples) {
    walk->samples = samples->count;
    walk->instruction = commonest(samples, INSTRUCTION, 0);
    walk->field = commonest(samples, FIELD, walk->instruction);
    walk->size = commonest(samples, SIZE, walk->instruction);
    walk->type = commonest(samples, TYPE, 0);
    walk->page_size = quantile_of(samples, PAGE_SIZE, 0.5);
    uint64_t stride = quantile_of(samples, STRIDE, 0.5);
    walk->has_stride = stride;
    walk->stride = stride - walk->has_stride;
    walk->long_stride = stride ? quantile_of(samples, STRIDE, 0.75) - 1 : 0;
    walk->short_stride = stride ? quantile_of(samples, STRIDE, 0.25) - 1 : 0;
    walk->rare_stride = stride ? quantile_of(samples, STRIDE, 15.0 / 16) - 1 : 0;
    walk->grain = grain_of(walk, samples);
    walk->is_even = walk->pattern == PATTERN_STRIDED ||
                    (walk->pattern == PATTERN_GATHERED && walk->stride >= survey->line_size &&
                     walk->short_stride == walk->long_stride);
    walk->turns = quantile_of(samples, TURNS, 0.98); // of the turns left, which run down to none
    walk->has_one_column = walk->stride && has_one_column(walk, samples);
    size_t loads = 0, resampled = 0;
    ARRAY_EACH(sample, samples) {
        loads += sample->of[IS_LOAD];
        resampled += sample->of[IS_RESAMPLED];
    }
    walk->only_stores = loads < samples->count / 16;
    walk->is_resampled = 2 * resampled > samples->count;
    keep_independent(walk, survey->line_size, samples);
    AUTO_ARRAY number_list addresses = {0};
    ARRAY_EACH(sample, samples)
        ARRAY_PUSH(&addresses, sample->of[ADDRESS]);
    ARRAY_SORT(&addresses, compare_numbers);
    measure_order(walk, samples, &addresses);
    walk->start = addresses.items[0];
    walk->is_even_by_samples = !walk->has_stride && walk->pattern != PATTERN_CHASE &&
                               walk->is_sweep && walk->grain >= survey->line_size;
    if (walk->is_even_by_samples)
        walk->stride = walk->grain;
    walk->footprint = walk->is_even || walk->is_even_by_samples
                          ? extent_of(&addresses)
                          : footprint_of(&addresses, survey->line_size);
}

enum {
    BY_PATTERN,
    BY_SYMBOL,
    BY_DATA,
    BY_FAR_STEPS
};

static char *clause_of_row(const struct table *table, size_t row, const char *far_steps) {
    AUTO_TEXT struct text clause = {0};
    uint64_t pattern = key_or_zero(table, row, BY_PATTERN);
    text_format(&clause, "LOOP_PATTERN == %s", pattern_names[pattern].constant);
    if (pattern == PATTERN_STRIDED)
        text_format(&clause, key_or_zero(table, row, BY_FAR_STEPS) ? " && %s" : " && !(%s)",
                    far_steps);
    if (key_or_zero(table, row, BY_SYMBOL))
        text_format(&clause, " && SYMBOL == %" PRIu64, key_or_zero(table, row, BY_SYMBOL));
    else
        text_add(&clause, " && !KNOWN(SYMBOL)");
    AUTO_FREE char *data = data_clause(key_or_zero(table, row, BY_DATA), false);
    text_format(&clause, " && %s", data);
    return text_take(&clause);
}

struct error *walks_gather(const struct survey *survey, walk_list *walks) {
    AUTO_FREE char *far_steps =
        format_string("KNOWN(LOOP_STRIDE) && LOOP_STRIDE >= %" PRIu64, survey->line_size);
    AUTO_FREE char *key = format_string("LOOP_PATTERN == PATTERN_STRIDED && %s", far_steps);
    AUTO_TABLE struct table table = {0};
    TRY(excerpt_ask(survey,
                    (struct question){"LOOP_PATTERN != PATTERN_SEQUENTIAL",
                                      {"LOOP_PATTERN", "SYMBOL", WHOLE_DATA_KEY, key},
                                      "mem,samples",
                                      WALKS_READ},
                    &table));
    for (size_t row = 0; row < table.row_count; row++) {
        double time = time_of_memory_cost(survey, cell(&table, row, 0));
        if (time < LEAST_SHARE * (survey->busy + survey->unsampled))
            break;
        // An address that stays the same in the innermost loop may still jump from call to call.
        if (key_or_zero(&table, row, BY_PATTERN) == PATTERN_FIXED &&
            data_is_small(survey->catalog, key_or_zero(&table, row, BY_DATA)))
            continue;
        ARRAY_PUSH(walks, (struct walk){key_or_zero(&table, row, BY_PATTERN),
                                        key_or_zero(&table, row, BY_DATA),
                                        clause_of_row(&table, row, far_steps), cell(&table, row, 0),
                                        time});
        struct walk *walk = &walks->items[walks->count - 1];
        AUTO_ARRAY sample_list samples = {0};
        TRY(gather_samples(survey, walk, cell(&table, row, 1), &samples));
        if (samples.count >= LEAST_SAMPLES)
            measure(survey, walk, &samples);
    }
    return NULL;
}

void walk_list_deinit(walk_list *walks) {
    ARRAY_EACH(walk, walks)
        free(walk->clause);
    ARRAY_FREE(walks);
}
