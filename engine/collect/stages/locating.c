#include "collect/stages/locating.h"

#include "base/clock.h"
#include "base/map.h"
#include "collect/breakpoints/resample.h"
#include "collect/host/pages.h"
#include "collect/queues/packing.h"
#include "collect/stages/drain.h"
#include "locate/addresses.h"
#include "locate/agent_messages.h"
#include "locate/perf_records.h"
#include "runtimes/runtimes.h"
#include "store/facts.h"

struct locating {
    struct locating_options options;
    struct catalog *catalog; // for the tracker alone
    struct locator locator;
    struct resampler *resampler; // NULL without perf events
    struct pages *pages;
    struct map execs_ahead; // pid -> how many

    struct run passed;   // on its way to the namer
    struct block *block; // of the entry at hand
    uint64_t time;       // the TSTAMP of the latest entry
    bool is_at_copy;
    uint64_t forgotten_at;
};

static void pass(struct locating *locating, enum entry_kind kind, const void *payload) {
    run_pack(&locating->passed, kind, locating->time, payload, locating->block);
}

// After an exec, /proc shows another address space under the same id.
static void find_page(struct locating *locating, struct sighting *sighting) {
    if (!event_has(&sighting->event, COLUMN_VADDR))
        return;
    if (!event_has(&sighting->event, COLUMN_SPACE))
        sighting_thread(sighting, locating->locator.program);
    bool is_gone = map_find(&locating->execs_ahead, sighting->pid, 0);
    pages_describe(locating->pages, sighting->pid, is_gone ? 0 : sighting->tid,
                   time_since(locating->options.start, monotonic_now()), &sighting->event);
}

static void pass_sighting(struct locating *locating, enum entry_kind kind,
                          struct sighting *sighting) {
    find_page(locating, sighting);
    if (locating->options.watcher && (kind == ENTRY_SAMPLE || kind == ENTRY_RESAMPLED))
        watcher_see(locating->options.watcher, &locating->locator, sighting);
    sighting->is_incomplete =
        kind == ENTRY_SAMPLE && sighting->access.wants_breakpoint && locating->resampler;
    pass(locating, kind, sighting);
    if (sighting->is_incomplete)
        resampler_hold(locating->resampler, &(struct held_sample){.event = sighting->event,
                                                                  .access = sighting->access,
                                                                  .pid = sighting->pid,
                                                                  .tid = sighting->tid});
}

static void pass_resampled(void *context, struct held_sample *sample) {
    struct locating *locating = context;
    struct sighting sighting;
    sighting_init(&sighting, sample->pid, sample->tid, sample->event.values[COLUMN_TSTAMP]);
    sighting.event = sample->event;
    sighting.access = sample->access;
    locate_resampled(&locating->locator, &sighting);
}

static struct watcher *driven_watcher(const struct locating *locating) {
    return locating->options.lane == 0 ? locating->options.watcher : NULL;
}

static void follow_task(struct locating *locating, const struct task_change *change) {
    bool ends_space =
        change->kind == TASK_EXEC || (change->kind == TASK_EXIT && change->pid == change->tid);
    if (ends_space && locating->resampler)
        resampler_flush(locating->resampler, change->pid);
    if (ends_space && driven_watcher(locating))
        watcher_forget(driven_watcher(locating), change->pid);
    struct map_entry *ahead = map_find(&locating->execs_ahead, change->pid, 0);
    if (change->kind == TASK_EXEC && ahead && !--ahead->number)
        map_remove(&locating->execs_ahead, change->pid, 0);
    task_change_apply(change, locating->locator.program, locating->time);
}

// Entries go on with the stage's own time, which never falls, so that the namer keeps their order.
static void take_located(void *context, enum entry_kind kind, uint64_t time, void *payload) {
    struct locating *locating = context;
    const struct mapping_change *mapping = payload;
    if (kind == ENTRY_TASK)
        follow_task(locating, payload);
    else if (kind == ENTRY_MAPPING)
        program_map(locating->locator.program, mapping->pid, &mapping->report, time);
    if (entry_traits[kind].form == PAYLOAD_SIGHTING)
        pass_sighting(locating, kind, payload);
    else if (!locating->is_at_copy)
        pass(locating, kind, payload);
}

struct locating *locating_create(const struct locating_options *options) {
    struct locating *locating = NEW(struct locating);
    locating->options = *options;
    locating->passed.pool = options->pool;
    locating->catalog = catalog_create();
    fact_set_number(locating->catalog, FACT_START, options->start);
    struct program_options tracker = {
        .catalog = locating->catalog, .live = true, .runtimes = runtimes};
    locating->locator = (struct locator){program_create(&tracker), take_located, locating};
    locator_set_isa(&locating->locator, isa_host());
    locating->pages = pages_create();
    if (isa_host() && options->breakpoints)
        locating->resampler = resampler_create(isa_host(), options->breakpoints, options->registers,
                                               pass_resampled, locating);
    return locating;
}

void locating_destroy(struct locating *locating) {
    if (!locating)
        return;
    resampler_destroy(locating->resampler);
    pages_destroy(locating->pages);
    program_destroy(locating->locator.program);
    locator_deinit(&locating->locator);
    catalog_destroy(locating->catalog);
    map_deinit(&locating->execs_ahead);
    run_deinit(&locating->passed);
    free(locating);
}

void locating_adopt(struct locating *locating, uint32_t pid) {
    program_load_process(locating->locator.program, pid, 0);
}

static void take_perf_record(struct locating *locating, const struct drained_record *drained,
                             uint64_t time) {
    const struct source *source = drained->source;
    const struct perf_event_header *header = drained->header;
    struct perf_record record;
    if (!perf_record_decode(&source->layout, header, header->size, &record))
        return;
    if (record.type == PERF_RECORD_SAMPLE && source->type->take) {
        struct sighting sighting;
        sighting_of_sample(&record, time, &sighting);
        source->type->take(&locating->locator,
                           &(struct source_sample){source, &record, drained->period}, &sighting);
    } else if (record.type == PERF_RECORD_LOST && source->type->ring == RING_DETAILS) {
        take_located(locating, ENTRY_LOST_SWITCH_SAMPLES, time, &record.lost);
    } else {
        locate_side_record(&locating->locator, &record, time);
    }
}

static void take_entry(struct locating *locating, struct entry *entry) {
    uint64_t start = locating->options.start;
    locating->time = max_u64(locating->time, time_since(start, entry->time));
    locating->is_at_copy = entry->is_copy;
    if (entry->kind == ENTRY_PERF)
        take_perf_record(locating, (const void *)entry->payload, time_since(start, entry->time));
    else if (entry->kind == ENTRY_AGENT)
        locate_agent_message(&locating->locator, (const void *)entry->payload, start);
    else if (entry->kind != ENTRY_EXEC_AHEAD)
        take_located(locating, entry->kind, locating->time, entry->payload);
    else
        map_insert(&locating->execs_ahead, entry->payload[0], 0, NULL)->number++;
}

void locating_advance(struct locating *locating, struct merge *merge, uint64_t horizon) {
    struct mailbox *namer = locating->options.namer;
    bool is_last = horizon == UINT64_MAX;
    for (struct entry *entry; (entry = merge_next(merge, horizon));) {
        locating->block = merge->block;
        take_entry(locating, entry);
    }
    locating->block = NULL;
    locating->is_at_copy = false;
    if (driven_watcher(locating) && !is_last)
        watcher_poll(driven_watcher(locating), &locating->locator, locating->options.start);
    if (locating->resampler && is_last)
        resampler_flush(locating->resampler, 0);
    else if (locating->resampler)
        resampler_poll(locating->resampler, monotonic_now());
    mailbox_post(namer, &locating->passed);
    mailbox_ring(namer, locating->options.lane,
                 is_last ? horizon : time_since(locating->options.start, horizon));

    if (locating->time > locating->forgotten_at + SECOND) {
        program_forget_ended(locating->locator.program, locating->forgotten_at);
        locating->forgotten_at = locating->time;
    }
}
