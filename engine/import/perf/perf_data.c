#include "import/perf/perf_data.h"

#include "import/perf/folder.h"
#include "import/perf/header.h"
#include "import/perf/order.h"
#include "import/perf/replay.h"
#include "runtimes/runtimes.h"
#include "store/facts.h"

#include <inttypes.h>

enum {
    EVENT_UPDATE_NAME = 2,
};

struct import {
    struct perf_input input;
    struct perf_events events;
    struct perf_features features;
    struct perf_order order;
    struct perf_replay replay;
    struct spe_trace trace;
    bool has_trace;     // of any kind
    uint64_t last_time; // of the record that was queued last
    struct import_summary *summary;
};

static void import_destroy(struct import *import) {
    perf_replay_deinit(&import->replay);
    spe_trace_deinit(&import->trace);
    perf_order_deinit(&import->order);
    program_destroy(import->features.program);
    perf_events_deinit(&import->events);
    perf_input_deinit(&import->input);
    free(import);
}
DEFINE_CLEANUP(import)

static struct import *import_create(const struct import_source *source, struct writer *writer) {
    struct import *import = NEW(struct import);
    perf_input_init(&import->input, source);
    import->features.catalog = writer_catalog(writer);
    import->features.events = &import->events;
    import->features.file_date = import->input.date;
    import->features.program = program_create(&(struct program_options){
        .catalog = import->features.catalog, .runtimes = runtimes, .fetches_debug_files = true});
    import->trace = (struct spe_trace){&import->features, &import->order};
    perf_replay_init(&import->replay, &import->features, &import->trace, writer);
    import->order = (struct perf_order){.handle = perf_replay_record,
                                        .context = &import->replay,
                                        .bytes_limit = PERF_ORDER_BYTES_LIMIT};
    return import;
}

static struct error *handle_kernel_record(struct import *import, const struct raw_record *record) {
    uint32_t event;
    uint64_t time;
    TRY(perf_events_identify(&import->events, record, &event));
    // Where only samples have a time, the order in the file is the best there is.
    const struct perf_layout *layout = &import->events.list.items[event].layout;
    if (layout->has_trailer && perf_record_peek_time(layout, record->bytes, record->size, &time) &&
        time && time != UINT64_MAX)
        return perf_order_add(&import->order, record, import->last_time = time, event);
    return perf_replay_record(&import->replay, record, event);
}

static struct error *handle_attr(struct import *import, const struct raw_record *record) {
    struct cursor body = raw_record_body(record), start = body;
    cursor_u32(&start);
    uint32_t size = cursor_u32(&start);
    struct cursor attr = cursor_split(&body, size ? size : PERF_ATTR_SIZE_VER0);
    if (attr.overrun)
        return perf_damaged(record->offset, "an event's description is longer than its record");
    return perf_events_add(&import->events, attr, body, record->offset);
}

static void handle_event_update(struct import *import, struct cursor body) {
    bool is_name = cursor_u64(&body) == EVENT_UPDATE_NAME;
    struct recorded_event *event = perf_events_find(&import->events, cursor_u64(&body));
    const char *name = cursor_string(&body);
    if (is_name && event && *name)
        recorded_event_rename(event, name);
}

static struct error *handle_tool_record(struct import *import, const struct raw_record *record) {
    struct cursor body = raw_record_body(record), whole = cursor_over(record->bytes, record->size);
    switch (record->type) {
    case TOOL_RECORD_FINISHED_ROUND: // a trace is written many rounds late, and a folder has none
        return import->trace.is_there || import->features.has_other_files
                   ? NULL
                   : perf_order_end_round(&import->order);
    case TOOL_RECORD_ATTR:
        return handle_attr(import, record);
    case TOOL_RECORD_FEATURE: {
        uint64_t feature = cursor_u64(&body);
        return perf_features_read(&import->features, feature,
                                  cursor_split(&body, cursor_left(&body)), record->offset);
    }
    case TOOL_RECORD_BUILD_ID:
        perf_features_read_build_id(&import->features, &whole);
        return whole.overrun ? perf_damaged(record->offset, "a build id is too short") : NULL;
    case TOOL_RECORD_EVENT_TYPE:
        perf_events_name_by_config(&import->events, body);
        return NULL;
    case TOOL_RECORD_EVENT_UPDATE:
        handle_event_update(import, body);
        return NULL;
    case TOOL_RECORD_AUXTRACE:
    case TOOL_RECORD_AUXTRACE_INFO:
    case TOOL_RECORD_TIME_CONVERSION:
        import->has_trace |= record->type == TOOL_RECORD_AUXTRACE;
        return spe_trace_take_record(&import->trace, record);
    default:
        return NULL;
    }
}

static struct error *handle_record(void *context, const struct raw_record *record) {
    return perf_replay_wants(record->type) ? handle_kernel_record(context, record)
                                           : handle_tool_record(context, record);
}

static struct error *handle_trace(void *context, struct cursor *bytes) {
    struct import *import = context;
    return import->trace.is_there ? spe_trace_take_bytes(&import->trace, bytes) : NULL;
}

static PRINTF_LIKE(2, 3) void warn(struct import *import, const char *format, ...) {
    char *warning = FORMATTED(format);
    fact_add_note(import->features.catalog, "%s", warning);
    ARRAY_PUSH(&import->summary->warnings, warning);
}

static void warn_of_ending(struct import *import, const struct perf_header *header,
                           enum perf_stream_end end) {
    uint64_t offset = import->input.offset;
    if (end == STREAM_MESSAGES)
        warn(import, "ignored the messages of perf that follow the records, from offset %" PRIu64,
             offset);
    else if (header->is_unfinished)
        warn(import, "perf did not finish this file; read the whole records up to offset %" PRIu64,
             offset);
    else if (end == STREAM_CUT_OFF)
        warn(import, "the file is cut off; read the whole records up to offset %" PRIu64, offset);
    else if (header->lacks_features)
        warn(import, "the file is cut off after its last record; event names, build ids or the "
                     "topology may be missing");
}

static void warn_of_gaps(struct import *import) {
    const struct replay_totals *totals = &import->replay.totals;
    uint64_t bad_bytes = import->trace.bad_bytes + import->trace.decoder.bad_bytes;
    if (bad_bytes)
        warn(import,
             "%s bytes of the Arm SPE trace are no packet; the operations round them were left out",
             show_count(bad_bytes).text);
    if (import->has_trace && !import->trace.is_there)
        warn(import, "skipped the processor trace (AUX data); only sample records are read");
    if (import->summary->lost)
        warn(import, "perf lost %s records; give `perf record` a larger -m or a lower rate",
             show_count(import->summary->lost).text);
    if (totals->late)
        warn(import,
             "%s changes to mappings or threads came too late to be put in order of time, so "
             "samples near them may be misnamed",
             show_count(totals->late).text);
    if (import->replay.namer.intervals->dropped_some)
        warn(import, "left out some off-CPU intervals, which were too long to store");
}

static void explain_missing_addresses(struct import *import) {
    static const char no_address[] =
        "this perf.data has no data addresses; record them with `perf mem record`, `perf c2c "
        "record` or `perf record -d -e page-faults`; where there is no PMU, with `mobj record` "
        "or `perf record -e cpu-clock --call-graph dwarf`";
    const struct naming_totals *totals = &import->replay.namer.naming.totals;
    struct catalog *catalog = import->features.catalog;
    if (!totals->samples)
        warn(import, "this perf.data has no samples");
    if (!totals->with_address) {
        fact_set_text(catalog, FACT_WHY_NO_VADDR, no_address);
        ARRAY_PUSH(&import->summary->warnings, copy_string(no_address));
    }
    if (!totals->with_physical_address)
        fact_set_text(catalog, FACT_WHY_NO_PADDR,
                      "this perf.data has no physical addresses; record them as root with "
                      "`perf mem record --phys-data` or `perf record -d --phys-data`");
}

static void sum_up(struct import *import) {
    const struct replay_totals *totals = &import->replay.totals;
    struct catalog *catalog = import->features.catalog;
    struct import_summary *summary = import->summary;
    const struct namer *namer = &import->replay.namer;
    summary->samples = namer->naming.totals.samples;
    summary->with_address = namer->naming.totals.with_address;
    summary->lost =
        max_u64(totals->lost_from_rings, totals->lost_by_final_count) + totals->lost_by_hardware;
    fact_set_text(catalog, FACT_SOURCE, "perf.data");
    fact_set_number(catalog, FACT_START, import->replay.start);
    fact_set_number(catalog, FACT_DURATION, import->replay.now);
    fact_set_number(catalog, FACT_LOST, summary->lost);
    fact_set_number(catalog, FACT_THROTTLED, namer->naming.totals.throttled);
    if (totals->memory_samples)
        fact_set_text(catalog, FACT_MEM_UNIT, totals->memory_is_in_cycles ? "cycles" : "samples");
    else if (totals->derived_samples)
        fact_set_text(catalog, FACT_MEM_UNIT, "ns");
    if (totals->memory_is_faults)
        fact_set_number(catalog, FACT_MEM_FAULTS, 1);
    if (totals->memory_samples && totals->derived_samples)
        fact_set_number(catalog, FACT_MEM_TIME, 1);
    if (namer->intervals->switches)
        fact_set_text(catalog, FACT_STATES, "switches");
    if (namer->intervals->switches && totals->switch_samples)
        fact_set_text(catalog, FACT_SYNC, "futex");
}

static struct error *import_all(struct import *import) {
    struct perf_header header;
    TRY(perf_header_read(&import->input, &import->features, &header));
    struct stream_handlers handlers = {handle_record, handle_trace, import};
    CLEANUP(perf_stream_deinit)
    struct perf_stream stream = {&import->input, header.data_end, handlers};
    TRY(perf_stream_read(&stream, UINT64_MAX));
    bool has_cut_file = false;
    if (import->features.has_other_files)
        TRY(perf_folder_read(
            &(struct folder_reader){handlers, &import->last_time, import->input.source},
            &has_cut_file));
    if (has_cut_file)
        warn(import, "a data file is cut off; read its whole records");
    if (!import->events.list.count)
        return error_new("cut off at offset %" PRIu64 ", before any event is described; see "
                         "whether `perf record` failed",
                         import->input.offset);
    TRY(perf_order_finish(&import->order));
    TRY(perf_replay_finish(&import->replay));
    perf_events_settle(&import->events, import->features.processor, import->features.catalog);
    perf_features_finish(&import->features);
    sum_up(import);
    warn_of_ending(import, &header, stream.end);
    warn_of_gaps(import);
    explain_missing_addresses(import);
    return NULL;
}

struct error *perf_data_import(const struct import_source *source, struct writer *writer,
                               struct import_summary *summary) {
    CLEANUP(import_cleanup) struct import *import = import_create(source, writer);
    *summary = (struct import_summary){0};
    import->summary = summary;
    return error_prefix(import_all(import), "%s", source->name);
}
