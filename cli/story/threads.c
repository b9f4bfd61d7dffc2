// A short stretch of the timeline in which a finding shows, with who woke whom.
#include "story/parts.h"

#include "output/timeline.h"
#include "query/filter.h"
#include "store/clip.h"
#include "views/json.h"

#include <inttypes.h>

enum {
    OWN_THREADS = 8,
    THREADS = 14,
    WAKES = 32,
    SEARCH_BINS = 16,
    BINS = 320,
    WAITS_IN_A_STRETCH = 8,
};

enum {
    TIME,
    WAKER,
    WOKEN
};

static void offer(number_list *threads, uint64_t thread) {
    ARRAY_EACH(known, threads)
        if (*known == thread)
            return;
    if (threads->count < THREADS)
        ARRAY_PUSH(threads, thread);
}

static struct error *offer_busiest(struct analysis *analysis, const char *filter, size_t limit,
                                   number_list *threads) {
    AUTO_TABLE struct table table = {0};
    TRY(query_run(analysis,
                  &(struct query){filter, .by = {"THREAD_UID"}, .by_count = 1, .metrics = "events",
                                  .limit = limit, .bare = true},
                  &table));
    for (size_t row = 0; row < table.row_count; row++)
        if (table.rows[row].keys[0].known)
            offer(threads, table.rows[row].keys[0].value);
    return NULL;
}

static char *set_of(const number_list *threads) {
    struct text set = {0};
    ARRAY_EACH(thread, threads)
        text_format(&set, "%c%" PRIu64, set.length ? ',' : '(', *thread);
    text_add(&set, ")");
    return text_take(&set);
}

static uint64_t time_in(const struct timeline_bin *bin) {
    uint64_t time = 0;
    for (enum thread_state state = 0; state < STATE_COUNT; state++)
        time += bin->time[state];
    return time;
}

// Around the first stall; else a few of the longest waits, or all of the evidence, from where it is
// thickest.
static struct error *choose_stretch(const struct illustration *illustration,
                                    struct time_range *range, uint64_t *thickest) {
    const struct finding *finding = illustration->finding;
    const struct value *first = value_named(finding, "first"),
                       *longest = value_named(finding, "longest");
    if (first && longest) {
        *range = (struct time_range){first->number - min_u64(first->number, longest->number / 2),
                                     first->number + 3 * longest->number / 2 + 1};
        *thickest = first->number;
        return NULL;
    }
    AUTO_TIMELINE struct timeline whole = {0};
    TRY(timeline_run(illustration->analysis,
                     &(struct timeline_request){finding->filter, .bins = SEARCH_BINS, .limit = 1},
                     &whole));
    size_t best = 0;
    for (size_t bin = 1; bin + 1 < whole.bin_count; bin++)
        if (time_in(&whole.all.bins[bin]) > time_in(&whole.all.bins[best]))
            best = bin;
    *range = whole.range;
    *thickest = whole.range.from + best * whole.bin_width;
    if (longest && longest->number &&
        longest->number < (range->to - *thickest) / WAITS_IN_A_STRETCH)
        *range = (struct time_range){*thickest, *thickest + WAITS_IN_A_STRETCH * longest->number};
    return NULL;
}

static struct error *list_wakes(const struct illustration *illustration, const number_list *threads,
                                struct time_range range, struct table *wakes) {
    AUTO_FREE char *set = set_of(threads);
    AUTO_FREE char *clause =
        format_string("KIND == KIND_WAKE && KNOWN(WAITER_UID) && TSTAMP >= %" PRIu64
                      " && TSTAMP < %" PRIu64 " && (THREAD_UID IN %s || WAITER_UID IN %s)",
                      range.from, range.to, set, set);
    AUTO_FREE char *filter = filter_compose(illustration->run_filter, FILTER_AND, clause);
    table_deinit(wakes);
    *wakes = (struct table){0};
    return query_run(illustration->analysis,
                     &(struct query){filter, .by = {"TSTAMP", "THREAD_UID", "WAITER_UID"},
                                     .by_count = 3, .metrics = "events", .sort = "name",
                                     .limit = WAKES, .bare = true},
                     wakes);
}

// Wakes may be recorded in bursts, with nothing to see before the first.
static struct time_range range_around(const struct table *wakes, uint64_t earliest) {
    uint64_t first = wakes->rows[0].keys[TIME].value,
             last = wakes->rows[wakes->row_count - 1].keys[TIME].value;
    return (struct time_range){first - min_u64(first - earliest, (last - first) / WAKES + 1),
                               last + 1};
}

static json_t *wakes_json(const struct table *wakes) {
    json_t *list = json_array();
    for (size_t row = 0; row < wakes->row_count; row++) {
        const struct key *keys = wakes->rows[row].keys;
        json_array_append_new(list,
                              json_pack("{so so so}", "time", json_count(keys[TIME].value), "waker",
                                        json_sprintf("%" PRIu64, keys[WAKER].value), "woken",
                                        json_sprintf("%" PRIu64, keys[WOKEN].value)));
    }
    return list;
}

static struct error *add_strips(const struct illustration *illustration, const number_list *threads,
                                struct time_range range, const struct table *wakes) {
    AUTO_FREE char *set = set_of(threads);
    AUTO_FREE char *clause = format_string("THREAD_UID IN %s", set);
    AUTO_FREE char *filter = filter_compose(illustration->run_filter, FILTER_AND, clause);
    AUTO_TIMELINE struct timeline timeline = {0};
    TRY(timeline_run(illustration->analysis, &(struct timeline_request){filter, range, BINS},
                     &timeline));
    json_t *json = timeline_to_json(analysis_catalog(illustration->analysis), &timeline);
    json_object_del(json, "all");
    for (size_t row = 0; row < timeline.row_count; row++)
        json_object_del(json_array_get(json_object_get(json, "rows"), row), "bins");
    json_object_set_new(json, "wakes", wakes_json(wakes));
    json_object_set_new(json, "all_wakes", json_count(wakes->groups));
    json_object_set_new(illustration->json, "timeline", json);
    return NULL;
}

// A goroutine's wait is no thread's, so a timeline of threads says nothing of it.
static struct error *check_for_goroutines(const struct illustration *illustration,
                                          bool *are_waiting) {
    *are_waiting = false;
    if (illustration->finding->kind->loss != LOSS_LOCKS)
        return NULL;
    AUTO_FREE char *filter = filter_compose(illustration->finding->filter, FILTER_AND, "IS_POLLED");
    AUTO_TABLE struct table polled = {0};
    TRY(query_run(illustration->analysis,
                  &(struct query){filter, .metrics = "events", .bare = true}, &polled));
    *are_waiting = polled.metrics[0].total.count;
    return NULL;
}

struct error *add_threads(const struct illustration *illustration) {
    static const char *const culprits[] = {"thread", "holder_thread", "cause_thread"};
    const struct finding *finding = illustration->finding;
    bool goroutines_wait;
    TRY(check_for_goroutines(illustration, &goroutines_wait));
    json_object_set_new(illustration->json, "goroutines_wait", json_boolean(goroutines_wait));
    if (goroutines_wait || !recorded_time_range(illustration->analysis).to)
        return NULL;
    AUTO_ARRAY number_list threads = {0};
    for (size_t i = 0; i < COUNT_OF(culprits); i++)
        if (value_named(finding, culprits[i]))
            offer(&threads, value_named(finding, culprits[i])->number);
    TRY(offer_busiest(illustration->analysis, finding->filter, OWN_THREADS, &threads));
    struct time_range range;
    uint64_t thickest;
    TRY(choose_stretch(illustration, &range, &thickest));
    struct clip clip = experiment_clip(analysis_experiment(illustration->analysis));
    range = (struct time_range){max_u64(range.from, clip.from),
                                min_u64(range.to, clip.to ?: UINT64_MAX)};
    thickest = max_u64(thickest, range.from);
    if (!threads.count || range.to <= range.from)
        return NULL;
    AUTO_TABLE struct table wakes = {0};
    TRY(list_wakes(illustration, &threads, range, &wakes));
    if (wakes.groups > WAKES) // too many to draw, so look closer
        TRY(list_wakes(illustration, &threads, (struct time_range){thickest, range.to}, &wakes));
    if (wakes.groups > WAKES && !value_named(finding, "first"))
        range = range_around(&wakes, thickest);
    TRY(list_wakes(illustration, &threads, range, &wakes));
    for (size_t row = 0; row < wakes.row_count; row++) {
        offer(&threads, wakes.rows[row].keys[WAKER].value);
        offer(&threads, wakes.rows[row].keys[WOKEN].value);
    }
    if (!wakes.row_count)
        TRY(offer_busiest(illustration->analysis, illustration->run_filter, THREADS, &threads));
    return add_strips(illustration, &threads, range, &wakes);
}
