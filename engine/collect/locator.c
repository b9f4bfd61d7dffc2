#include "collect/locator.h"

#include "collect/pages.h"
#include "runtimes/runtimes.h"
#include "store/facts.h"

struct locator *locator_create(const struct locator_options *options) {
    struct locator *locator = NEW(struct locator);
    locator->options = *options;
    locator->catalog = catalog_create();
    fact_set_number(locator->catalog, FACT_START, options->start);
    locator->program = program_create(
        &(struct program_options){.catalog = locator->catalog, .live = true, .runtimes = runtimes});
    locator->pages = pages_create();
    if (isa_host())
        locator->decoder = isa_decoder_create(isa_host());
    if (isa_host() && options->sampler)
        locator->resampler = resampler_create(isa_host(), locate_resampled, locator);
    return locator;
}

void locator_destroy(struct locator *locator) {
    if (!locator)
        return;
    resampler_destroy(locator->resampler);
    isa_decoder_destroy(locator->decoder);
    pages_destroy(locator->pages);
    program_destroy(locator->program);
    catalog_destroy(locator->catalog);
    map_deinit(&locator->execs_ahead);
    free(locator->passed.bytes);
    free(locator);
}

void locator_adopt(struct locator *locator, uint32_t pid) {
    program_load_process(locator->program, pid, 0);
}

// Without the others, later samples would be misnamed or left incomplete, so they may use a
// reserve.
static bool is_expendable(enum entry_kind kind) {
    return kind == ENTRY_SAMPLE || kind == ENTRY_WAIT || kind == ENTRY_SWITCH_SAMPLE ||
           kind == ENTRY_SWITCH;
}

void *locator_pass(struct locator *locator, enum entry_kind kind, size_t size) {
    size_t reserve = is_expendable(kind) ? locator->options.collector->limit / 4 : 0;
    if (locator->passed.size + size + reserve > locator->room) {
        locator->dropped++;
        return NULL;
    }
    return run_append(&locator->passed, kind, locator->time, size);
}

void locator_pass_number(struct locator *locator, enum entry_kind kind, uint64_t number) {
    run_append_number(&locator->passed, kind, locator->time, number);
}

struct sighting *locator_pass_sighting(struct locator *locator, enum entry_kind kind,
                                       const struct capture *capture) {
    const struct stack_sample *stack = &capture->stack;
    size_t chain_size = stack->chain_length * sizeof *stack->chain;
    struct sighting *sighting =
        locator_pass(locator, kind, sizeof *sighting + chain_size + stack->user.stack_size);
    if (!sighting)
        return NULL;
    *sighting = (struct sighting){.pid = capture->pid,
                                  .tid = capture->tid,
                                  .event = capture->event,
                                  .thread_pointer = capture->thread_pointer,
                                  .known = stack->user.known,
                                  .chain_length = stack->chain_length,
                                  .stack_size = stack->user.stack_size};
    if (stack->user.known)
        memcpy(sighting->registers, stack->user.registers, sizeof sighting->registers);
    if (chain_size)
        memcpy(sighting->words, stack->chain, chain_size);
    if (sighting->stack_size)
        memcpy(sighting->words + stack->chain_length, stack->user.stack, sighting->stack_size);
    return sighting;
}

void locator_change_task(struct locator *locator, struct task_change change, const char *name) {
    if (name)
        snprintf(change.name, sizeof change.name, "%s", name);
    bool ends_space =
        change.kind == TASK_EXEC || (change.kind == TASK_EXIT && change.pid == change.tid);
    if (ends_space && locator->resampler)
        resampler_flush(locator->resampler, change.pid);
    struct map_entry *ahead = map_find(&locator->execs_ahead, change.pid, 0);
    if (change.kind == TASK_EXEC && ahead && !--ahead->number)
        map_remove(&locator->execs_ahead, change.pid, 0);
    task_change_apply(&change, locator->program, locator_tstamp(locator, locator->time));
    struct task_change *passed = locator_pass(locator, ENTRY_TASK, sizeof change);
    if (passed)
        *passed = change;
}

void locator_change_mapping(struct locator *locator, uint32_t pid,
                            const struct mapping_report *report) {
    program_map(locator->program, pid, report, locator_tstamp(locator, locator->time));
    size_t path_size = strlen(report->path) + 1;
    struct mapping_change *passed =
        locator_pass(locator, ENTRY_MAPPING, sizeof *passed + path_size);
    if (!passed)
        return;
    passed->pid = pid;
    passed->report = *report;
    memcpy(passed->path, report->path, path_size);
}

static void handle_entry(struct locator *locator, const struct entry *entry) {
    locator->time = max_u64(locator->time, entry->time); // so that the collector keeps this order
    if (entry->kind == ENTRY_PERF)
        locate_perf_record(locator, entry);
    else if (entry->kind == ENTRY_AGENT)
        locate_agent_message(locator, (const void *)entry->payload);
    else if (entry->kind != ENTRY_EXEC_AHEAD)
        locator_pass_number(locator, entry->kind, entry->payload[0]);
    else if (!locator->options.only_pid || entry->payload[0] == locator->options.only_pid)
        map_insert(&locator->execs_ahead, entry->payload[0], 0, NULL)->number++;
}

void locator_advance(struct locator *locator, struct merge *merge, uint64_t horizon) {
    locator->room = mailbox_room(locator->options.collector);
    for (const struct entry *entry; (entry = merge_next(merge, horizon));)
        handle_entry(locator, entry);
    if (locator->resampler && horizon == UINT64_MAX)
        resampler_flush(locator->resampler, 0);
    else if (locator->resampler)
        resampler_poll(locator->resampler, monotonic_now());
    if (locator->dropped)
        locator_pass_number(locator, ENTRY_LOST, locator->dropped);
    locator->dropped = 0;
    mailbox_post(locator->options.collector, &locator->passed);
    mailbox_ring(locator->options.collector, horizon);

    uint64_t tstamp = locator_tstamp(locator, locator->time);
    if (tstamp > locator->forgotten_at + SECOND) {
        program_forget_ended(locator->program, locator->forgotten_at);
        locator->forgotten_at = tstamp;
    }
}
