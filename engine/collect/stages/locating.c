#include "collect/stages/locating.h"

#include "base/clock.h"
#include "base/map.h"
#include "collect/breakpoints/resample.h"
#include "collect/host/pages.h"
#include "collect/queues/packing.h"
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

    struct run passed; // on its way to the namer
    size_t room;
    uint64_t time; // the TSTAMP of the latest entry
    uint64_t dropped, forgotten_at;
};

// Entries that later ones depend on may use a reserve.
static bool pass(struct locating *locating, enum entry_kind kind, const void *payload) {
    size_t reserve = entry_traits[kind].is_expendable ? locating->options.namer->limit / 4 : 0;
    if (locating->passed.size + packed_size(kind, payload) + reserve > locating->room) {
        locating->dropped++;
        return false;
    }
    run_pack(&locating->passed, kind, locating->time, payload);
    return true;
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
    sighting->is_incomplete =
        kind == ENTRY_SAMPLE && sighting->access.wants_breakpoint && locating->resampler;
    if (pass(locating, kind, sighting) && sighting->is_incomplete)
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

static void follow_task(struct locating *locating, const struct task_change *change) {
    bool ends_space =
        change->kind == TASK_EXEC || (change->kind == TASK_EXIT && change->pid == change->tid);
    if (ends_space && locating->resampler)
        resampler_flush(locating->resampler, change->pid);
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
    else if (entry_traits[kind].form == PAYLOAD_NUMBER)
        run_pack(&locating->passed, kind, locating->time, payload);
    else
        pass(locating, kind, payload);
}

struct locating *locating_create(const struct locating_options *options) {
    struct locating *locating = NEW(struct locating);
    locating->options = *options;
    locating->catalog = catalog_create();
    fact_set_number(locating->catalog, FACT_START, options->start);
    struct program_options tracker = {
        .catalog = locating->catalog, .live = true, .runtimes = runtimes};
    locating->locator = (struct locator){program_create(&tracker), take_located, locating};
    locator_set_isa(&locating->locator, isa_host());
    locating->pages = pages_create();
    if (isa_host() && options->sampler)
        locating->resampler = resampler_create(isa_host(), pass_resampled, locating);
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
    free(locating->passed.bytes);
    free(locating);
}

void locating_adopt(struct locating *locating, uint32_t pid) {
    program_load_process(locating->locator.program, pid, 0);
}

static bool is_followed(const struct locating *locating, uint32_t pid) {
    return !locating->options.only_pid || pid == locating->options.only_pid;
}

static bool is_profiled(const struct locating *locating, const struct perf_record *record) {
    const struct thread *thread = program_find_thread(locating->locator.program, record->tid);
    return locating->options.all_processes || (thread && !thread_has_ended(thread));
}

static void take_sample(struct locating *locating, const struct open_event *source,
                        const struct perf_record *record, uint64_t time) {
    if (!is_followed(locating, record->pid) ||
        (is_cpu_wide(source) && !is_profiled(locating, record)))
        return;
    struct sighting sighting;
    sighting_of_sample(record, time, &sighting);
    struct sample_meaning meaning = sample_meaning_of(&source->attr);
    if (samples_switches(source)) {
        locate_switch_sample(&locating->locator, &sighting, record->sample.period);
    } else if (!source->planned) {
        sample_to_event(&meaning, record, &sighting.event);
        if (locating->options.clock_gives_addresses)
            locate_timed_sample(&locating->locator, &sighting);
        else
            locate_sample(&locating->locator, &sighting, false);
    } else if (planned_event_convert(source->planned, record, &sighting.event)) {
        if (source->planned->derives_address)
            locate_timed_sample(&locating->locator, &sighting);
        else
            locate_sample(&locating->locator, &sighting, source->attr.precise_ip > 0);
    }
}

static void take_perf_record(struct locating *locating, const struct entry *entry) {
    const struct perf_event_header *header = (const void *)entry->payload;
    struct perf_layout trailer = sampler_trailer();
    struct perf_record record;
    uint64_t id, time = time_since(locating->options.start, entry->time);
    if (!perf_record_peek_id(&trailer, header, entry->size, &id))
        return;
    const struct open_event *source = sampler_find(locating->options.sampler, id);
    bool is_sample = header->type == PERF_RECORD_SAMPLE;
    if ((is_sample && !source) ||
        !perf_record_decode(is_sample ? &source->layout : &trailer, header, entry->size, &record))
        return;
    if (is_sample)
        take_sample(locating, source, &record, time);
    else if (record.type == PERF_RECORD_LOST && source && samples_switches(source))
        take_located(locating, ENTRY_LOST_SWITCH_SAMPLES, time, &record.lost);
    else if (record.type == PERF_RECORD_LOST ||
             is_followed(locating, record.type == PERF_RECORD_FORK ? record.task.pid : record.pid))
        locate_side_record(&locating->locator, &record, time);
}

static void take_entry(struct locating *locating, struct entry *entry) {
    uint64_t start = locating->options.start;
    locating->time = max_u64(locating->time, time_since(start, entry->time));
    if (entry->kind == ENTRY_PERF)
        take_perf_record(locating, entry);
    else if (entry->kind == ENTRY_AGENT)
        locate_agent_message(&locating->locator, (const void *)entry->payload, start);
    else if (entry->kind != ENTRY_EXEC_AHEAD)
        take_located(locating, entry->kind, locating->time, entry->payload);
    else if (is_followed(locating, (uint32_t)entry->payload[0]))
        map_insert(&locating->execs_ahead, entry->payload[0], 0, NULL)->number++;
}

void locating_advance(struct locating *locating, struct merge *merge, uint64_t horizon) {
    struct mailbox *namer = locating->options.namer;
    bool is_last = horizon == UINT64_MAX;
    locating->room = mailbox_room(namer);
    for (struct entry *entry; (entry = merge_next(merge, horizon));)
        take_entry(locating, entry);
    if (locating->resampler && is_last)
        resampler_flush(locating->resampler, 0);
    else if (locating->resampler)
        resampler_poll(locating->resampler, monotonic_now());
    if (locating->dropped)
        run_append_number(&locating->passed, ENTRY_LOST, locating->time, locating->dropped);
    locating->dropped = 0;
    mailbox_post(namer, &locating->passed);
    mailbox_ring(namer, is_last ? horizon : time_since(locating->options.start, horizon));

    if (locating->time > locating->forgotten_at + SECOND) {
        program_forget_ended(locating->locator.program, locating->forgotten_at);
        locating->forgotten_at = locating->time;
    }
}
