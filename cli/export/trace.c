// The Chrome trace JSON that Perfetto opens: a track for each thread, with a slice for each state.
#include "base/templates.h"
#include "export/export.h"
#include "labels/label_cache.h"
#include "output/output.h"
#include "query/filter.h"
#include "verb.h"
#include "views/costs.h"
#include "views/thread_spans.h"

#include <inttypes.h>

enum {
    FRAMES_SHOWN = 12,
    FIRST_SPARE_ID = 1 << 22, // above every pid that Linux gives
};

struct track {
    uint32_t pid, tid;
};

struct trace {
    FILE *out;
    const struct catalog *catalog;
    struct label_cache locks;
    struct map threads;    // each THREAD_UID's row
    struct map tids, pids; // as written, for each THREAD_UID and each process row
    struct map taken;      // ids, with the subkey 1 for a process
    uint32_t spare_ids;
    uint64_t arrows;
    bool has_events;
};

static void begin_event(struct trace *trace, const char *phase, struct track track) {
    fprintf(trace->out, "%s\n{\"ph\":\"%s\",\"pid\":%" PRIu32 ",\"tid\":%" PRIu32,
            trace->has_events ? "," : "", phase, track.pid, track.tid);
    trace->has_events = true;
}

// In microseconds. A double would round away the nanoseconds of a late time.
static void add_time(const struct trace *trace, const char *member, uint64_t time) {
    fprintf(trace->out, ",\"%s\":%" PRIu64 ".%03" PRIu64, member, time / 1000, time % 1000);
}

// Takes the other members, of which there is at least one.
static void end_event(const struct trace *trace, json_t *members) {
    fputc(',', trace->out);
    json_dumpf(members, trace->out, JSON_COMPACT | JSON_EMBED);
    fputc('}', trace->out);
    json_decref(members);
}

static void name_track(struct trace *trace, struct track track, const char *what,
                       const char *name) {
    begin_event(trace, "M", track);
    end_event(trace, json_pack("{ss s{so}}", "name", what, "args", "name",
                               json_name(*name ? name : "<Unknown>")));
}

// The true id, unless another thread or process has had it, in this file or another.
static uint32_t claim_id(struct trace *trace, uint64_t id, bool is_process) {
    bool is_free = false;
    if (id && id < FIRST_SPARE_ID)
        map_insert(&trace->taken, id, is_process, &is_free);
    return is_free ? (uint32_t)id : FIRST_SPARE_ID + trace->spare_ids++;
}

static struct track track_of(struct trace *trace, uint64_t thread_uid) {
    const struct map_entry *row = map_find(&trace->threads, thread_uid, 0);
    const struct thread_row *thread = catalog_thread(trace->catalog, row ? row->number : 0);
    const struct process_row *process = catalog_process(trace->catalog, thread->process);
    bool is_new_process, is_new_thread;
    struct map_entry *pid = map_insert(&trace->pids, thread->process, 0, &is_new_process);
    struct map_entry *tid = map_insert(&trace->tids, thread_uid, 0, &is_new_thread);
    if (is_new_process)
        pid->number = claim_id(trace, process->pid, true);
    if (is_new_thread)
        tid->number = claim_id(trace, thread->tid, false);
    struct track track = {pid->number, tid->number};
    if (is_new_process)
        name_track(trace, track, "process_name", process->name);
    if (is_new_thread)
        name_track(trace, track, "thread_name", thread->name);
    return track;
}

// `mutex: server.lock`, or the state.
static char *span_name(struct trace *trace, const struct thread_span *span) {
    const char *what = span->wait_kind == WAIT_KIND_COUNT ? thread_state_names[span->state].label
                                                          : wait_kind_names[span->wait_kind].label;
    if (!span->lock || span->wait_kind == WAIT_JOIN)
        return copy_string(what);
    size_t label = label_cache_find(&trace->locks, span->lock, span->space);
    return label == NO_LABEL ? format_string("%s: 0x%" PRIx64, what, span->lock)
                             : format_string("%s: %s", what, trace->locks.labels.items[label]);
}

static json_t *stack_to_json(const struct catalog *catalog, uint64_t stack, size_t most) {
    AUTO_ARRAY frame_list frames = {0};
    for (; stack && frames.count < most; stack = catalog_stack(catalog, stack)->caller)
        add_own_frames(catalog, stack, &frames);
    AUTO_TEXT struct text names = {0};
    for (size_t i = 0; i < min_u64(frames.count, most); i++) {
        uint64_t function = frames.items[i].function;
        AUTO_FREE char *name =
            abridge_templates(function ? catalog_function(catalog, function)->name : "<Unknown>");
        text_format(&names, "%s%s", i ? " < " : "", name);
    }
    return json_name(text_string(&names));
}

static void write_span(struct trace *trace, const struct thread_span *span) {
    json_t *details = json_object();
    if (span->stack && span_is_sampled(span))
        json_object_set_new(details, "function", stack_to_json(trace->catalog, span->stack, 1));
    else if (span->stack)
        json_object_set_new(details, "stack",
                            stack_to_json(trace->catalog, span->stack, FRAMES_SHOWN));
    if (span->lock)
        json_object_set_new(details, "lock", json_address(span->lock));
    if (span->weight != 1)
        json_object_set_new(details, "stands_for", json_count(span->weight));
    AUTO_FREE char *name = span_name(trace, span);
    begin_event(trace, "X", track_of(trace, span->thread_uid));
    add_time(trace, "ts", span->range.from);
    add_time(trace, "dur", span->range.to - span->range.from);
    end_event(trace, json_pack("{ss ss so}", "cat", thread_state_names[span->state].constant,
                               "name", name, "args", details));
}

// An arrow joins slices, so each of its ends gets one, a nanosecond long.
static void write_arrow_end(struct trace *trace, const char *phase, uint64_t thread_uid,
                            uint64_t time, json_t *slice) {
    struct track track = track_of(trace, thread_uid);
    begin_event(trace, "X", track);
    add_time(trace, "ts", time);
    add_time(trace, "dur", 1);
    end_event(trace, slice);
    begin_event(trace, phase, track);
    add_time(trace, "ts", time);
    end_event(trace, json_pack("{ss ss so ss}", "cat", "wake", "name", "wake", "id",
                               json_count(trace->arrows), "bp", "e"));
}

static struct error *write_wakes(struct trace *trace, const struct export_request *request,
                                 const thread_spans *spans) {
    enum {
        TIME,
        WAKER,
        WOKEN,
        STACK
    };
    static const char *const columns[] = {
        [TIME] = "TSTAMP", [WAKER] = "THREAD_UID", [WOKEN] = "WAITER_UID", [STACK] = "STACK_ID"};
    AUTO_FREE char *filter =
        filter_compose(request->filter, FILTER_AND,
                       "KIND == KIND_WAKE && KNOWN(TSTAMP + THREAD_UID + WAITER_UID)");
    CLEANUP(scan_cleanup) struct scan *scan = NULL;
    TRY(scan_open(request->analysis, &(struct scan_request){filter, columns, COUNT_OF(columns)},
                  &scan));
    struct scan_batch batch;
    do {
        TRY(scan_next(scan, &batch));
        for (size_t row = 0; row < batch.rows; row++) {
            uint64_t time = batch.columns[TIME].values[row],
                     woken = batch.columns[WOKEN].values[row];
            const struct thread_span *sleep = thread_span_at(spans, woken, time);
            json_t *stack =
                stack_to_json(trace->catalog, batch.columns[STACK].values[row], FRAMES_SHOWN);
            trace->arrows++;
            write_arrow_end(
                trace, "s", batch.columns[WAKER].values[row], time,
                json_pack("{ss ss s{so}}", "cat", "wake", "name", "wakes", "args", "stack", stack));
            write_arrow_end(trace, "f", woken,
                            sleep && !span_is_sampled(sleep) ? sleep->range.to : time,
                            json_pack("{ss ss}", "cat", "wake", "name", "woken"));
        }
    } while (batch.rows && !ferror(trace->out));
    return NULL;
}

static void trace_deinit(struct trace *trace) {
    label_cache_clear(&trace->locks);
    map_deinit(&trace->threads);
    map_deinit(&trace->tids);
    map_deinit(&trace->pids);
    map_deinit(&trace->taken);
}

struct error *export_trace(FILE *out, const struct export_request *request) {
    AUTO_ARRAY thread_spans spans = {0};
    TRY(thread_spans_find(request->analysis, request->filter, &spans));
    if (!spans.count)
        say("the trace is empty: it shows clock samples, waits and sleeps, and none that has a "
            "time passes the filter");
    CLEANUP(labeler_cleanup) struct labeler *locks = NULL;
    TRY(analysis_labeler(request->analysis, "(SOBJ)", &locks));
    CLEANUP(trace_deinit) struct trace trace = {out, analysis_catalog(request->analysis), {locks}};
    AUTO_FREE uint64_t *uids = thread_uids(trace.catalog);
    for (uint64_t id = 1; id <= catalog_last_id(trace.catalog, TABLE_THREADS); id++)
        if (uids[id] != NO_NUMBER)
            map_insert(&trace.threads, uids[id], 0, NULL)->number = id;
    fputs("{\"displayTimeUnit\":\"ns\",\"traceEvents\":[", out);
    for (size_t i = 0; i < spans.count && !ferror(out); i++)
        write_span(&trace, &spans.items[i]);
    TRY(write_wakes(&trace, request, &spans));
    fputs("\n]}\n", out);
    return NULL;
}
