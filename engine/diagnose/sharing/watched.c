#include "diagnose/sharing/watched.h"

#include "diagnose/code_places.h"
#include "diagnose/sharing/line_columns.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "query/run/scan.h"
#include "store/facts.h"

#include <inttypes.h>
#include <math.h>

// In ns, for one other thread. Estimates of fast writes are low, so the second is generous.
#define COST_OF_A_WRITE 500
#define MOST_COST_OF_A_WRITE 2000

#define LEAST_SHARE 0.02
#define COSTLY_LINE 0.1 // of the running time

enum {
    LONGEST_GAP = MILLISECONDS(50),
    USUAL_GAPS = 4,
    HOLD_UP = MILLISECONDS(5), // by the watch itself, which needs a CPU
    AT_ONCE = MILLISECONDS(3), // hits this near belong to one watch
    NEIGHBOURS_TRIED = 64,
    FUNCTIONS_LIMIT = 8,
    WORD = 8,
};

enum {
    WRITES = LINE_COLUMNS,
    COLUMNS
};

void watched_list_deinit(watched_list *all) {
    ARRAY_EACH(watched, all) {
        ARRAY_FREE(&(*watched)->hits);
        free(*watched);
    }
    ARRAY_FREE(all);
}

static struct line_sample hit_at(const struct survey *survey, const struct scan_column *columns,
                                 size_t row) {
    struct line_sample hit = line_sample_at(columns, row, survey->line_size, WORD);
    hit.writes = (uint32_t)min_u64(max_u64(columns[WRITES].values[row], 1), UINT32_MAX);
    hit.is_store = true;
    return hit;
}

// `places` is by memory and line number.
static struct error *read_hits(const struct survey *survey, const struct lines *lines,
                               watched_list *all, struct map *places) {
    const char *const columns[COLUMNS] = {LINE_COLUMN_NAMES(lines), "PERIOD"};
    AUTO_FREE char *filter = survey_filter(survey, "KIND == KIND_WATCH");
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(survey->analysis, &(struct scan_request){filter, columns, COLUMNS}, &scan));
    for (struct scan_batch batch;;) {
        TRY(scan_next(scan, &batch));
        if (!batch.rows)
            return NULL;
        for (size_t row = 0; row < batch.rows; row++) {
            if (!batch.columns[ADDRESS].known[row] || !batch.columns[THREAD].known[row])
                continue;
            struct map_entry *place =
                map_insert(places, batch.columns[MEMORY].values[row],
                           batch.columns[ADDRESS].values[row] >> lines->shift, NULL);
            if (!place->pointer)
                ARRAY_PUSH(all, place->pointer = NEW(struct watched_line));
            ARRAY_PUSH(&((struct watched_line *)place->pointer)->hits,
                       hit_at(survey, batch.columns, row));
        }
    }
}

struct company { // what other threads did on the line at the time of a hit
    size_t apart, together;
    byte_mask bytes;
};

static bool is_elsewhere(const struct catalog *catalog, const struct line_sample *hit,
                         const struct line_sample *other) {
    return other->thread != hit->thread && (hit->cpu == NO_CPU || other->cpu != hit->cpu) &&
           !is_reuse(catalog, hit->block, other->block);
}

static void add_company(struct company *company, const struct line_sample *hit,
                        const struct line_sample *other) {
    byte_mask bytes = bytes_from(other->offset, other->size);
    ++*(bytes & bytes_from(hit->offset, hit->size) ? &company->together : &company->apart);
    company->bytes |= bytes;
}

// The longest gap between two samples of a thread that is using the line.
static uint64_t reach_on(const struct line *line) {
    CLEANUP(map_deinit) struct map last = {0};
    AUTO_ARRAY number_list gaps = {0};
    EACH(sample, line->samples, line->kept) {
        bool is_first;
        struct map_entry *time = map_insert(&last, sample->thread, 0, &is_first);
        if (!is_first)
            ARRAY_PUSH(&gaps, sample->time - time->number);
        time->number = sample->time;
    }
    ARRAY_SORT(&gaps, compare_numbers);
    return gaps.count ? min_u64(gaps.items[gaps.count / 2], LONGEST_GAP) * USUAL_GAPS + HOLD_UP : 0;
}

// Samples of one other thread must lie closely on both sides.
static void find_sampled_company(const struct catalog *catalog, const struct line_sample *hit,
                                 const struct line *line, uint64_t reach, struct company *company) {
    size_t middle = COUNT_LEADING(sample, line->samples, line->kept, sample->time <= hit->time);
    size_t end = min_u64(middle + NEIGHBOURS_TRIED, line->kept);
    for (size_t i = middle - min_u64(middle, NEIGHBOURS_TRIED); i < middle; i++) {
        const struct line_sample *before = &line->samples[i], *after = &line->samples[middle];
        if (hit->time - before->time > reach || !is_elsewhere(catalog, hit, before))
            continue;
        while (after < line->samples + end && after->thread != before->thread)
            after++;
        if (after < line->samples + end && after->time - before->time <= reach &&
            is_elsewhere(catalog, hit, after)) {
            add_company(company, hit, before);
            add_company(company, hit, after);
        }
    }
}

static void find_watched_company(const struct catalog *catalog, const struct line_sample *hit,
                                 const struct watched_line *watched, struct company *company) {
    size_t first = ARRAY_COUNT_LEADING(other, &watched->hits, other->time + AT_ONCE < hit->time);
    size_t end = min_u64(first + NEIGHBOURS_TRIED, watched->hits.count);
    for (const struct line_sample *other = &watched->hits.items[first];
         other < watched->hits.items + end && other->time <= hit->time + AT_ONCE; other++)
        if (is_elsewhere(catalog, hit, other))
            add_company(company, hit, other);
}

static void judge_hits(const struct catalog *catalog, const struct line *line,
                       struct watched_line *watched) {
    struct conflicts *conflicts = &watched->conflicts;
    CLEANUP(map_deinit) struct map writers = {0};
    uint64_t most = 0, reach = reach_on(line);
    ARRAY_EACH(hit, &watched->hits) {
        struct company company = {0};
        find_sampled_company(catalog, hit, line, reach, &company);
        find_watched_company(catalog, hit, watched, &company);
        if (!company.bytes)
            continue;
        struct conflict_tally *tally =
            company.apart > 4 * company.together ? &conflicts->apart : &conflicts->together;
        tally->count++;
        tally->bytes |= company.bytes | bytes_from(hit->offset, hit->size);
        conflicts->stores++;
        conflicts->atomics += hit->is_atomic;
        watched->writes += hit->writes;
        uint64_t own = map_insert(&writers, hit->thread, 0, NULL)->number += hit->writes;
        watched->chief = own > most ? *hit : watched->chief;
        most = max_u64(most, own);
    }
    conflicts->writers = writers.count;
    conflicts->is_contended = writers.count;
}

// An atomic instruction waits for every store before it, so a plain one's cost falls there.
static struct error *find_drift(const struct survey *survey, struct watched_line *watched) {
    AUTO_TEXT struct text clause = {0};
    CLEANUP(map_deinit) struct map seen = {0};
    ARRAY_EACH(hit, &watched->hits) {
        uint64_t instruction = catalog_stack(survey->catalog, hit->stack)->instruction;
        uint64_t function = catalog_outermost_frame(survey->catalog, instruction)->function;
        bool is_new;
        map_insert(&seen, function, 0, &is_new);
        if (function && is_new && seen.count <= FUNCTIONS_LIMIT)
            text_format(&clause, "%s%" PRIu64, clause.length ? "," : "IS_ATOMIC && (", function);
    }
    if (!clause.length)
        return NULL;
    text_add(&clause, ") SOME IN STACK");
    AUTO_TABLE struct table atomics = {0};
    TRY(survey_ask(survey, (struct question){clause.bytes, {"VADDR>>6"}, "cpu,threads"}, &atomics));
    for (size_t row = 0; row < atomics.row_count; row++) // a shared word has a cost of its own
        watched->drifted += cell(&atomics, row, 1) == 1 ? (double)cell(&atomics, row, 0) : 0;
    return NULL;
}

static int compare_times(const void *left, const void *right) {
    return THREE_WAY(((const struct line_sample *)left)->time,
                     ((const struct line_sample *)right)->time);
}

struct error *watched_gather(const struct survey *survey, struct lines *lines, watched_list *all) {
    CLEANUP(map_deinit) struct map places = {0};
    TRY(read_hits(survey, lines, all, &places));
    for (struct map_entry *place = NULL; (place = map_next(&places, place));) {
        struct watched_line *watched = place->pointer;
        ARRAY_SORT(&watched->hits, compare_times);
        const struct map_entry *known = map_find(&lines->index, place->key, place->subkey);
        struct line *line = known ? &lines->list.items[known->number]
                                  : &(struct line){place->key, place->subkey, .stride = 1};
        if (line->is_by_goroutine) // its samples have shown the contention
            continue;
        judge_hits(survey->catalog, line, watched);
        if (!watched->conflicts.is_contended ||
            watched->writes * COST_OF_A_WRITE < LEAST_SHARE * survey->busy)
            continue;
        line->watched = watched;
        if (watched->conflicts.writers > 1 && !watched->conflicts.atomics &&
            watched->conflicts.apart.count > watched->conflicts.together.count)
            TRY(find_drift(survey, watched));
        if (known)
            continue;
        line->samples = watched->hits.items;
        line->kept = watched->hits.count;
        map_insert(&lines->index, place->key, place->subkey, NULL)->number = lines->list.count;
        ARRAY_PUSH(&lines->list, *line);
    }
    return NULL;
}

double watched_time(const struct survey *survey, const struct line *line) {
    CLEANUP(map_deinit) struct map users = {0};
    for (size_t i = 0; i < line->kept; i++)
        map_insert(&users, line->samples[i].thread, 0, NULL);
    return fmin(time_of_memory_cost(survey, line->cost) + line->watched->drifted,
                line->watched->writes * MOST_COST_OF_A_WRITE * (double)users.count);
}

void describe_watched(const struct survey *survey, const struct line *line, uint64_t space,
                      uint64_t virtual_address, struct finding *finding) {
    const struct watched_line *watched = line->watched;
    const struct line_sample *chief = &watched->chief;
    AUTO_FREE char *thread = thread_phrase(survey, chief->thread);
    AUTO_FREE char *code = code_phrase(survey->catalog, chief->stack);
    AUTO_FREE char *field = name_of_address(analysis_names(survey->analysis), ONE_SPACE(space),
                                            virtual_address + chief->offset);
    text_format(&finding->summary, " A watchpoint caught %s writing ", thread);
    if (field && field[0] != '[')
        text_format(&finding->summary, "`%s`", field);
    else
        text_format(&finding->summary, "at offset %u", chief->offset);
    text_format(&finding->summary, "%s%s.", code ? " in " : "", code ?: "");
    if (watched->drifted > time_of_memory_cost(survey, line->cost))
        text_add(&finding->summary,
                 " The cost shows at the atomic instructions that follow, which wait for those "
                 "stores; the share is all of their time, so the fix gains less.");
    text_add(&finding->summary, " `mobj scale` measures what the fix would gain.");
    finding_add_value(finding, "writes", COUNT_VALUE((uint64_t)watched->writes));
}

void note_unwatched(struct survey *survey, const struct lines *lines) {
    const char *why = fact_text(survey->catalog, survey->request->experiment, FACT_WHY_NO_WATCH);
    if (!why || !survey_has_several(survey, COLUMN_CPUID))
        return;
    double time = 0;
    ARRAY_EACH(line, &lines->list) {
        double cost = time_of_memory_cost(survey, line->cost);
        if (cost >= LEAST_SHARE * survey->busy &&
            !conflicts_on(survey->catalog, line, 0).is_contended)
            time += cost;
    }
    if (time < COSTLY_LINE * survey->busy)
        return;
    AUTO_FREE char *sentences = format_string(
        "A thread that writes to a costly line now and then draws no samples, so only a watchpoint "
        "finds it. %s",
        why);
    survey_add_unjudged(survey, "rare writers", time, sentences,
                        "Record with the clock source and its breakpoints; `mobj doctor` says "
                        "whether this machine has them.");
}
