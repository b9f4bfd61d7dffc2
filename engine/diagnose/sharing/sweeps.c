#include "diagnose/sharing/sweeps.h"

#include "diagnose/data_keys.h"
#include "diagnose/excerpt.h"
#include "diagnose/locations.h"

#include <string.h>

enum {
    PIECES_READ = 4,
    LEAST_SAMPLES = 60,
    FEW_LINES = 16, // these are judged one by one
};

#define LEAST_SHARE 0.1
#define MOSTLY_APART 0.8 // of the conflicts; offsets drawn at random would be far less so
#define LEAST_APART 0.1  // of the samples
#define LEAST_MIXING 0.2 // of samples that are neighbours in memory, those of different threads
#define FURTHEST_APART (UINT64_C(8) << 20) // any further, and a line has left the first one's cache
#define MOVES "KNOWN(VADDR) && (!KNOWN(LOOP_PATTERN) || LOOP_PATTERN != PATTERN_FIXED)"

static uint64_t median(number_list *numbers) {
    ARRAY_SORT(numbers, compare_numbers);
    return numbers->count ? numbers->items[numbers->count / 2] : 0;
}

static uint64_t usual_step(const struct line *folded) {
    AUTO_ARRAY number_list steps = {0};
    for (size_t i = 0; i < folded->kept; i++)
        ARRAY_PUSH(&steps, folded->samples[i].step);
    return median(&steps);
}

static bool keep_close(const struct line *folded) {
    AUTO_ARRAY number_list distances = {0};
    for (const struct line_sample *at = folded->samples + 1; at < folded->samples + folded->kept;
         at++)
        if (at->thread != at[-1].thread)
            ARRAY_PUSH(&distances, distance_u64(at->address, at[-1].address));
    return median(&distances) <= FURTHEST_APART;
}

static int compare_addresses(const void *left_item, const void *right_item) {
    const struct line_sample *left = left_item, *right = right_item;
    return THREE_WAY(left->address, right->address) ?: THREE_WAY(left->order, right->order);
}

// Whether the threads cover the same lines, and many of them. Sets the sweep's bounds.
static bool are_interleaved(struct sweep *sweep, uint64_t step, uint64_t line_size) {
    size_t count = sweep->folded.kept, mixed = 0, lines = 1, run = 1, longest_run = 1;
    AUTO_FREE struct line_sample *sorted = allocate(count, sizeof *sorted);
    qsort(memcpy(sorted, sweep->folded.samples, count * sizeof *sorted), count, sizeof *sorted,
          compare_addresses);
    uint64_t lines_a_step = max_u64(step / line_size, 1);
    for (const struct line_sample *at = sorted + 1; at < sorted + count; at++) {
        uint64_t apart = at->address / line_size - at[-1].address / line_size;
        mixed += at->thread != at[-1].thread && apart % lines_a_step == 0;
        lines += apart > 0;
        run = apart ? 1 : run + 1;
        longest_run = max_u64(longest_run, run);
    }
    sweep->start = sorted[0].address;
    sweep->end = sorted[count - 1].address + 1;
    return lines > FEW_LINES && longest_run < count / 8 &&
           (double)mixed >= LEAST_MIXING * (double)count;
}

static bool conflicts_when_folded(const struct survey *survey, struct sweep *sweep,
                                  uint64_t period) {
    struct line *folded = &sweep->folded;
    EACH(at, folded->samples, folded->kept) {
        at->offset = (uint8_t)(at->address % period);
        at->size = size_within_line(at->offset, at->size, survey->line_size);
    }
    sweep->period = period;
    sweep->conflicts = conflicts_on(survey->catalog, folded, 0);
    const struct conflicts *conflicts = &sweep->conflicts;
    return conflicts->is_contended &&
           conflicts->apart.count >= LEAST_APART * (double)folded->kept &&
           conflicts->apart.count >=
               MOSTLY_APART * (conflicts->apart.count + conflicts->together.count);
}

static bool is_falsely_shared(const struct survey *survey, struct sweep *sweep) {
    uint64_t step = usual_step(&sweep->folded), line_size = survey->line_size;
    if (sweep->folded.kept < LEAST_SAMPLES || !keep_close(&sweep->folded) ||
        !are_interleaved(sweep, step, line_size))
        return false;
    // Three threads that take turns at 8 bytes have offsets that recur after 24, not after a line.
    return conflicts_when_folded(survey, sweep, line_size) ||
           (step && step < line_size && line_size % step &&
            conflicts_when_folded(survey, sweep, step));
}

// Arrays that are only read may lie in the same region, and blur the offsets.
static void keep_writes(struct line *folded) {
    size_t kept = 0;
    for (size_t i = 0; i < folded->kept; i++)
        if (folded->samples[i].is_store)
            folded->samples[kept++] = folded->samples[i];
    folded->cost = (uint64_t)((double)folded->cost * fraction((double)kept, (double)folded->kept));
    folded->kept = kept;
}

static bool matters(const struct survey *survey, uint64_t cost) {
    return time_of_memory_cost(survey, cost) >= LEAST_SHARE * survey->busy;
}

static struct error *judge_piece(const struct survey *survey, const struct lines *lines,
                                 struct sweep *sweep, bool *is_shared) {
    TRY(lines_gather_as_one(survey, lines, sweep->clause, &sweep->folded));
    mark_updates(survey, &sweep->folded, 1);
    if (survey_is_overloaded(survey))
        TRY(discount_preemption(survey, sweep->folded.samples, sweep->folded.kept));
    *is_shared = is_falsely_shared(survey, sweep);
    if (!*is_shared) {
        keep_writes(&sweep->folded);
        *is_shared = matters(survey, sweep->folded.cost) && is_falsely_shared(survey, sweep);
    }
    return NULL;
}

static uint64_t cost_outside_few_lines(const struct survey *survey, const struct lines *lines) {
    uint64_t cost = survey->mem;
    for (size_t i = 0; i < lines->list.count && i < FEW_LINES; i++)
        cost -= min_u64(cost, lines->list.items[i].cost);
    return cost;
}

static void sweep_deinit(struct sweep *sweep) {
    free(sweep->folded.samples);
    free(sweep->clause);
}

struct error *find_sweeps(const struct survey *survey, const struct lines *lines,
                          sweep_list *sweeps) {
    bool knows_pieces = survey_has(survey, COLUMN_DATUM) || survey_has(survey, COLUMN_PATTERN);
    if (lines->is_physical || !knows_pieces ||
        !matters(survey, cost_outside_few_lines(survey, lines)))
        return NULL;
    AUTO_TABLE struct table pieces = {0};
    TRY(excerpt_ask(
        survey,
        (struct question){
            MOVES, {lines->memory_key, WHOLE_DATA_KEY}, "mem,samples,threads", PIECES_READ},
        &pieces));
    for (size_t row = 0; row < pieces.row_count && matters(survey, cell(&pieces, row, 0)); row++) {
        if (cell(&pieces, row, 2) < 2)
            continue;
        uint64_t memory = key_or_zero(&pieces, row, 0), data = key_or_zero(&pieces, row, 1);
        AUTO_FREE char *in_memory = memory_clause(survey, memory, " >= 0");
        AUTO_FREE char *of_data = data_clause(data, false);
        CLEANUP(sweep_deinit)
        struct sweep sweep = {.folded = {memory, .cost = cell(&pieces, row, 0),
                                         .sample_count = cell(&pieces, row, 1)},
                              .data = data,
                              .clause = format_string("%s && %s && " MOVES, of_data, in_memory)};
        bool is_shared;
        TRY(judge_piece(survey, lines, &sweep, &is_shared));
        if (is_shared) {
            ARRAY_PUSH(sweeps, sweep);
            sweep = (struct sweep){0};
        }
    }
    return NULL;
}

bool sweeps_hold(const sweep_list *sweeps, const struct lines *lines, const struct line *line) {
    ARRAY_EACH(sweep, sweeps)
        if (line->memory == sweep->folded.memory && line->number >= sweep->start >> lines->shift &&
            line->number <= (sweep->end - 1) >> lines->shift &&
            line->sample_count < sweep->folded.sample_count / 8)
            return true;
    return false;
}

void sweep_list_deinit(sweep_list *sweeps) {
    ARRAY_EACH(sweep, sweeps)
        sweep_deinit(sweep);
    ARRAY_FREE(sweeps);
}
