#include "query/run/table_notes.h"

#include "query/notes.h"
#include "query/objects/objects.h"
#include "store/facts.h"

#include <string.h>

struct notes {
    const struct gathering *gathering;
    const struct plan *plan;
    const struct experiment *experiment;
    const struct catalog *catalog;
    struct table *table;
};

static uint64_t module_of(const struct catalog *catalog, const struct shape *shape, uint64_t key) {
    if (shape_is(shape, TOKEN_MODULE))
        return key;
    if (shape_is(shape, TOKEN_LEAF) || shape_is(shape, TOKEN_SYMBOL))
        return catalog_function(catalog, key)->module;
    return shape_is(shape, TOKEN_INSTRUCTION) ? catalog_instruction(catalog, key)->module : 0;
}

static void remember_hint(const struct catalog *catalog, uint64_t module, uint64_t *modules) {
    for (size_t i = 0; i < HINTED_MODULES_LIMIT && *catalog_module(catalog, module)->hint; i++) {
        if (!modules[i] || modules[i] == module) {
            modules[i] = module;
            return;
        }
    }
}

void notes_inspect_row(const struct plan *plan, const struct table_row *row,
                       struct space_range spaces, struct shown_rows *shown_rows) {
    const struct catalog *catalog = analysis_catalog(plan->analysis);
    bool is_mixed = false;
    for (size_t i = 0; i < plan->key_count; i++) {
        const struct shape *shape = &plan->shapes[i];
        struct key key = row->keys[i];
        shown_rows->has_unknown[i] |= !key.known;
        if (!key.known)
            continue;
        remember_hint(catalog, module_of(catalog, shape, key.value), shown_rows->hinted_modules);
        is_mixed |=
            shape_is_virtual_address(shape) && spaces.first != spaces.last &&
            !address_is_shared(analysis_names(plan->analysis), spaces, key.value * shape->divisor);
    }
    shown_rows->mixed_rows += is_mixed;
}

static const struct {
    const char *cause, *remedy;
} reason_texts[REASON_COUNT] = {
    [REASON_NO_ACCESS] = {"touch no memory"},
    [REASON_KERNEL] = {"ran in the kernel", "--source hardware sees kernel addresses"},
    [REASON_OVERWRITTEN] = {"overwrote their address register", "--source hardware finds them"},
    [REASON_JUMP_TARGET] = {"follow a jump", "--source hardware finds them"},
    [REASON_NO_CODE] = {"are in code whose functions are not known",
                        "JIT code needs a perf map while it runs, or --source hardware"},
    [REASON_THREAD_LOCAL] = {"are thread-local", "--heap or --sync supplies the thread pointer"},
    [REASON_UNSUPPORTED] = {"are at instructions that mobj does not model",
                            "--source hardware finds them"},
    [REASON_UNMAPPED] = {"lie in no known mapping"},
    [REASON_NOT_SUPPLIED] = {"came without one"},
};

// Returns false when every sample has an address.
static bool explain_missing_addresses(const struct notes *notes) {
    uint64_t counts[REASON_COUNT], total = 0;
    memcpy(counts, notes->gathering->tallies.reasons, sizeof counts);
    for (size_t i = 0; i < REASON_COUNT; i++)
        total += counts[i];
    if (!total)
        return false;
    AUTO_TEXT struct text causes = {0};
    const char *remedy = NULL;
    for (int shown = 0; shown < 3; shown++) {
        size_t most = 0;
        for (size_t i = 0; i < REASON_COUNT; i++)
            most = counts[i] > counts[most] ? i : most;
        if (!counts[most] || (shown && counts[most] < total / 20))
            break;
        text_format(&causes, "%s%s %s", shown ? ", " : "", show_share(counts[most], total).text,
                    reason_texts[most].cause);
        remedy = remedy ? remedy : reason_texts[most].remedy;
        counts[most] = 0;
    }
    note_add(&notes->table->notes, "<Unknown>: %s %s no data address: %s%s%s. See --by Reason.",
             show_count(total).text, total == 1 ? "sample has" : "samples have",
             text_string(&causes), remedy ? "; " : "", remedy ? remedy : "");
    return true;
}

static bool has_column(const struct notes *notes, enum column column) {
    return experiment_column(notes->experiment, column).known;
}

// Why events that have a data address, or need none, may lack this token. NULL for no special
// cause.
static const char *why_token_is_unknown(const struct notes *notes, enum token_id token) {
    bool has_heap = fact_number(notes->catalog, 0, FACT_HEAP, 0);
    switch (token) {
    case TOKEN_PADDR:
        return fact_text(notes->catalog, 0, FACT_WHY_NO_PADDR);
    case TOKEN_DOBJ:
        return "addresses in no global or thread-local variable; see --by Region or AllocSite";
    case TOKEN_DATA_TYPE:
    case TOKEN_DATA_FIELD:
        return has_heap ? "addresses of no known type; build with -g"
                        : "addresses of no known type; build with -g, and record with --heap";
    case TOKEN_ALLOC_SITE:
        return has_heap ? "addresses in no heap block; see --by Region"
                        : "allocations were not followed; record with --heap";
    case TOKEN_REASON:
        return "samples that do have an address; see --by Origin";
    case TOKEN_SOBJ:
        return "events that neither wait for a lock nor spin or act atomically on one";
    case TOKEN_SOURCE_LINE:
        return "code without line tables; build with -g, or install its debug package";
    case TOKEN_LEAF:
    case TOKEN_SYMBOL:
    case TOKEN_MODULE:
    case TOKEN_INSTRUCTION:
        return "events without a call stack; `mobj info` says what the recording lacks";
    case TOKEN_WEIGHT:
    case TOKEN_MEM_SRC:
    case TOKEN_MEM_LEVEL:
    case TOKEN_IS_HITM:
    case TOKEN_IS_REMOTE:
    case TOKEN_IS_TLB_MISS:
        return "only hardware samples tell latency and data source; record with --source hardware";
    default:
        return NULL;
    }
}

static bool explain_token(const struct notes *notes, enum token_id token) {
    const char *why = why_token_is_unknown(notes, token);
    enum column column = tokens[token].column;
    bool is_absent = column != COLUMN_COUNT && !has_column(notes, column);
    if (why)
        note_add(&notes->table->notes, "<Unknown>: %s.", why);
    else if (is_absent)
        note_add(&notes->table->notes, "<Unknown>: %s was not recorded.", tokens[token].name);
    return why || is_absent;
}

static void explain_unknown(const struct notes *notes, size_t object) {
    const struct shape *shape = &notes->plan->shapes[object];
    bool is_explained = false;
    if (shape_uses_data_address(shape)) {
        const char *why = fact_text(notes->catalog, 0, FACT_WHY_NO_VADDR);
        if (why)
            note_add(&notes->table->notes, "<Unknown>: %s.", why);
        if (why && !has_column(notes, COLUMN_VADDR))
            return;
        bool lacks_frames = shape->uses[TOKEN_PADDR] && !has_column(notes, COLUMN_PADDR);
        is_explained = !lacks_frames && explain_missing_addresses(notes);
    }
    for (enum token_id token = 0; token < TOKEN_COUNT; token++)
        if (shape->uses[token])
            is_explained |= explain_token(notes, token);
    if (!is_explained)
        note_add(&notes->table->notes, "<Unknown>: events for which %s has no value%s.",
                 notes->table->objects[object].name,
                 shape->token && !shape->is_guarded ? "" : ", or is -1");
}

static void note_resampling(const struct notes *notes) {
    const struct tallies *tallies = &notes->gathering->tallies;
    note_resampled_share(&notes->table->notes, tallies->resampled_cost, tallies->cost,
                         plan_lead_adds_up(notes->plan)
                             ? notes->table->metrics[notes->table->lead_metric].name
                             : "the table");
}

static void note_physical_addresses(const struct notes *notes, size_t object) {
    const struct shape *shape = &notes->plan->shapes[object];
    if (!shape->uses[TOKEN_PADDR] || !has_column(notes, COLUMN_PADDR))
        return;
    if (fact_number(notes->catalog, 0, FACT_VIRTUAL_MACHINE, 0))
        note_add(&notes->table->notes,
                 "This was a virtual machine, so PADDR is guest-physical: cache sets above the "
                 "page size may not be the host's.");
    const struct object *defined =
        objects_find(analysis_objects(notes->plan->analysis), notes->plan->query->by[object]);
    if (defined && defined->is_built_in && !strcmp(defined->name, "L3_Set"))
        note_add(&notes->table->notes,
                 "L3_Set is nominal: a sliced L3 hashes addresses over its slices.");
}

static void note_hint(const struct notes *notes, uint64_t id) {
    const struct module_row *module = catalog_module(notes->catalog, id);
    if (strstr(module->hint, file_name_of(module->path)))
        note_add(&notes->table->notes, "%s", module->hint);
    else
        note_add(&notes->table->notes, "%s: %s", file_name_of(module->path), module->hint);
}

static void note_missing_metric(const struct notes *notes, size_t place) {
    const struct metrics *metrics = &notes->plan->metrics;
    const struct metric *metric = &metrics->items[place];
    const struct quantity *quantity = &metrics->quantities[metric->quantity];
    if (!metric_is_recorded(metrics, place)) {
        const struct quantity *missing =
            quantity->recorded ? &metrics->quantities[metric->divisor] : quantity;
        note_add(&notes->table->notes, "%s was not recorded: %s.", metric->name,
                 quantity_remedy(missing->kind));
        return;
    }
    size_t files = experiment_file_count(notes->experiment);
    for (uint64_t expid = 1; files > 1 && expid <= files; expid++) {
        if (!quantity_is_recorded(notes->experiment, expid, quantity->kind)) {
            note_add(&notes->table->notes,
                     "%s was not recorded in every file: %s adds nothing to it.", metric->name,
                     experiment_path(notes->experiment, expid));
            return;
        }
    }
}

static void note_other_locks(const struct notes *notes) {
    if (!notes->plan->key_count || !shape_is(notes->plan->shapes, TOKEN_SOBJ) ||
        notes->plan->query->metrics || notes->table->groups)
        return;
    note_add(&notes->table->notes,
             "No thread waited for a lock. --metrics cpu shows spin locks and atomics, and "
             "--metrics idle shows conditions and joins.");
}

void notes_write(const struct gathering *gathering, const struct shown_rows *shown_rows,
                 struct table *table) {
    const struct plan *plan = gathering->plan;
    struct notes notes = {gathering, plan, plan->metrics.experiment,
                          analysis_catalog(plan->analysis), table};
    for (size_t i = 0; i < plan->key_count; i++)
        if (shown_rows->has_unknown[i])
            explain_unknown(&notes, i);
    for (size_t i = 0; i < plan->metrics.count; i++)
        note_missing_metric(&notes, i);
    if (plan->query->bare)
        return;
    note_resampling(&notes);
    if (shown_rows->mixed_rows)
        note_add(
            &table->notes,
            "%s %s address spaces, in which equal virtual addresses are different memory; add the "
            "object Process or ASID, or filter on one.",
            show_count(shown_rows->mixed_rows).text,
            shown_rows->mixed_rows == 1 ? "row mixes" : "rows mix");
    for (size_t i = 0; i < plan->key_count; i++)
        note_physical_addresses(&notes, i);
    for (size_t i = 0; i < HINTED_MODULES_LIMIT && shown_rows->hinted_modules[i]; i++)
        note_hint(&notes, shown_rows->hinted_modules[i]);
    if (gathering->has_too_many_buckets)
        note_add(&table->notes,
                 "Empty buckets are left out, since there are over a million of them.");
    note_other_locks(&notes);
    note_missing_events(plan->analysis, &table->notes);
}
