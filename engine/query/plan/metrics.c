#include "query/plan/metrics.h"

#include "query/run/scan.h"
#include "store/facts.h"

#include <inttypes.h>
#include <string.h>

struct definition {
    const char *name, *unit;
    enum metric_form form;
    const char *expression; // what an event adds; measure.c computes the same, faster
    const char *meaning, *remedy;
};

#define PERIOD "(KNOWN(PERIOD) ? PERIOD : 1)"
#define IS_SAMPLE "KIND <= KIND_COUNTER"
#define IS_IDLE "(KNOWN(WAIT_KIND) && WAIT_KIND >= WAIT_CONDITION)"
#define IS_SYNC "IS_WAIT && !" IS_IDLE
#define LENGTH_IF(condition) "(" condition " && KNOWN(EVT_TIME) ? EVT_TIME * " PERIOD " : 0)"
#define RECORD_SYNC "record with --sync"
#define RECORD_STATES "`mobj record` follows thread states, and `mobj doctor` says what it needs"

static const struct definition definitions[] = {
    [QUANTITY_MEM] = {"mem", "", METRIC_ADDITIVE,
                      "(KIND == KIND_MEMORY ? (KNOWN(WEIGHT) && WEIGHT ? WEIGHT : 1) * " PERIOD
                      " : KIND == KIND_CLOCK && KNOWN(IS_LOAD) && (IS_LOAD || IS_STORE) ? " PERIOD
                      " : 0)",
                      "Memory cost: the time of samples at memory instructions, or summed latency",
                      "use `mobj record` or `perf mem record`"},
    [QUANTITY_CPU] = {"cpu", "ns", METRIC_ADDITIVE, "(KIND == KIND_CLOCK ? " PERIOD " : 0)",
                      "CPU time", "use `mobj record`, or add `-e cpu-clock` to `perf record`"},
    [QUANTITY_SAMPLES] = {"samples", "", METRIC_ADDITIVE, "(" IS_SAMPLE ")", "Samples", ""},
    [QUANTITY_LOADS] = {"loads", "", METRIC_ADDITIVE,
                        "(" IS_SAMPLE " && KNOWN(IS_LOAD) && IS_LOAD)", "Samples that read memory",
                        "the source must tell loads from stores"},
    [QUANTITY_STORES] = {"stores", "", METRIC_ADDITIVE,
                         "(" IS_SAMPLE " && KNOWN(IS_STORE) && IS_STORE)",
                         "Samples that write memory", "the source must tell loads from stores"},
    [QUANTITY_WEIGHT] = {"weight", "cycles", METRIC_ADDITIVE, "(KNOWN(WEIGHT) ? WEIGHT : 0)",
                         "Latency of the samples themselves, not scaled by their periods",
                         "record with --source hardware"},
    [QUANTITY_SYNC] = {"sync", "ns", METRIC_ADDITIVE, LENGTH_IF(IS_SYNC), "Time waiting for locks",
                       RECORD_SYNC},
    [QUANTITY_WAITS] = {"waits", "", METRIC_ADDITIVE,
                        "(" IS_SYNC " && (KNOWN(WAIT_TIME) ? WAIT_TIME : 0) == "
                        "(KNOWN(EVT_TIME) ? EVT_TIME : 0) ? " PERIOD " : 0)",
                        "Waits for locks", RECORD_SYNC},
    [QUANTITY_LONGEST] = {"longest", "ns", METRIC_MAXIMUM, NULL, "The longest wait for a lock",
                          RECORD_SYNC},
    [QUANTITY_IDLE] = {"idle", "ns", METRIC_ADDITIVE, LENGTH_IF("IS_WAIT && " IS_IDLE),
                       "Time waiting for work: on conditions and joins", RECORD_SYNC},
    [QUANTITY_BLOCKED] = {"blocked", "ns", METRIC_ADDITIVE, LENGTH_IF("KIND == KIND_BLOCKED"),
                          "Time asleep", RECORD_STATES},
    [QUANTITY_PREEMPTED] = {"preempted", "ns", METRIC_ADDITIVE, LENGTH_IF("KIND == KIND_PREEMPTED"),
                            "Time runnable but off the CPU", RECORD_STATES},
    [QUANTITY_THREADS] = {"threads", "", METRIC_DISTINCT, NULL, "Distinct threads",
                          "the source must give each sample's TID"},
    [QUANTITY_CPUS] = {"cpus", "", METRIC_DISTINCT, NULL, "Distinct CPUs",
                       "the source must give each sample's CPU (`perf record --sample-cpu`)"},
    [QUANTITY_EVENTS] = {"events", "", METRIC_ADDITIVE, "1",
                         "Events of every kind: samples, readings and slices of intervals", ""},
    [QUANTITY_COUNTER] = {NULL, "", METRIC_ADDITIVE, NULL, "Estimated count of this event",
                          "record with --counters, on a machine with a PMU"},
};

// Counters that are known by name, so that without them a table says "not recorded".
static const char *const cpi_counters[] = {"cycles", "instructions"};

static bool chunk_records(const struct chunk_summary *chunk, enum quantity_kind kind) {
    const struct column_summary *columns = chunk->columns;
    switch (kind) {
    case QUANTITY_CPU:
        return columns[COLUMN_KIND].min == KIND_CLOCK;
    case QUANTITY_LOADS:
    case QUANTITY_STORES:
        return columns[COLUMN_ACCESS].known;
    case QUANTITY_WEIGHT:
        return columns[COLUMN_WEIGHT].known;
    case QUANTITY_SYNC:
    case QUANTITY_WAITS:
    case QUANTITY_LONGEST:
    case QUANTITY_IDLE:
        return columns[COLUMN_FLAGS].known && columns[COLUMN_FLAGS].max >= FLAG_WAIT;
    case QUANTITY_BLOCKED:
    case QUANTITY_PREEMPTED:
        return columns[COLUMN_KIND].max >= KIND_BLOCKED;
    case QUANTITY_THREADS:
        return columns[COLUMN_THREAD].known;
    case QUANTITY_CPUS:
        return columns[COLUMN_CPUID].known;
    default:
        return false;
    }
}

// A recording that was set up for a quantity has recorded it, even when it saw none.
static bool facts_promise(const struct catalog *catalog, uint64_t expid, enum quantity_kind kind) {
    const char *source = fact_text(catalog, expid, FACT_SOURCE);
    switch (kind) {
    case QUANTITY_MEM:
        return fact_text(catalog, expid, FACT_MEM_UNIT);
    case QUANTITY_CPU:
    case QUANTITY_LOADS:
    case QUANTITY_STORES:
    case QUANTITY_THREADS:
        return source && (!strcmp(source, "clock") || !strcmp(source, "signal"));
    case QUANTITY_SYNC:
    case QUANTITY_WAITS:
    case QUANTITY_LONGEST:
    case QUANTITY_IDLE:
        return fact_text(catalog, expid, FACT_SYNC);
    case QUANTITY_BLOCKED:
    case QUANTITY_PREEMPTED:
        return fact_text(catalog, expid, FACT_STATES);
    default:
        return kind >= QUANTITY_EVENTS || kind == QUANTITY_SAMPLES;
    }
}

bool quantity_is_recorded(const struct experiment *experiment, uint64_t expid,
                          enum quantity_kind kind) {
    if (facts_promise(experiment_catalog(experiment), expid, kind))
        return true;
    for (size_t i = 0; i < experiment_chunk_count(experiment); i++) {
        const struct chunk_summary *chunk = experiment_chunk(experiment, i);
        if ((!expid || chunk->experiment == expid) && chunk_records(chunk, kind))
            return true;
    }
    return false;
}

const char *quantity_name(const struct experiment *experiment, const struct quantity *quantity) {
    if (quantity->kind != QUANTITY_COUNTER)
        return definitions[quantity->kind].name;
    return catalog_counter(experiment_catalog(experiment), quantity->counter)->name;
}

const char *quantity_remedy(enum quantity_kind kind) {
    return definitions[kind].remedy;
}

static const char *unit_of(const struct experiment *experiment, enum quantity_kind kind) {
    if (kind != QUANTITY_MEM)
        return definitions[kind].unit;
    const char *unit = fact_text(experiment_catalog(experiment), 0, FACT_MEM_UNIT);
    return unit ? unit : "";
}

static uint64_t find_counter(const struct catalog *catalog, const char *name) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_COUNTERS); id++)
        if (!strcasecmp(catalog_counter(catalog, id)->name, name))
            return id;
    return 0;
}

void metrics_describe(const struct experiment *experiment, metric_list *list) {
    const struct catalog *catalog = experiment_catalog(experiment);
    for (enum quantity_kind kind = 0; kind < QUANTITY_COUNTER; kind++)
        if (!find_counter(catalog, definitions[kind].name))
            ARRAY_PUSH(
                list, (struct metric_description){definitions[kind].name, unit_of(experiment, kind),
                                                  definitions[kind].meaning,
                                                  quantity_is_recorded(experiment, 0, kind)});
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_COUNTERS); id++)
        ARRAY_PUSH(list, (struct metric_description){catalog_counter(catalog, id)->name, "",
                                                     definitions[QUANTITY_COUNTER].meaning, true});
    bool has_cpi = find_counter(catalog, cpi_counters[0]) && find_counter(catalog, cpi_counters[1]);
    ARRAY_PUSH(list, (struct metric_description){"cpi", "", "Cycles per instruction", has_cpi});
}

static struct error *unknown_metric(const struct experiment *experiment, const char *name) {
    AUTO_ARRAY metric_list list = {0};
    metrics_describe(experiment, &list);
    struct nearest nearest = {.word = name};
    AUTO_TEXT struct text message = {0}, recorded = {0};
    ARRAY_EACH(metric, &list) {
        nearest_offer(&nearest, metric->name);
        if (metric->recorded)
            text_format(&recorded, "%s%s", recorded.length ? ", " : "", metric->name);
    }
    text_format(&message, "there is no metric '%s'; ", name);
    if (nearest.best)
        text_format(&message, "did you mean %s? ", nearest.best);
    text_format(&message, "%s metrics are %s", nearest.best ? "The recorded" : "the recorded",
                text_string(&recorded));
    AUTO_FREE char *printable = printable_copy(text_string(&message));
    return error_usage("%s", printable);
}

static bool find_exclusive(const struct experiment *experiment, const char *name,
                           struct quantity *quantity) {
    // A counter may be called `loads`, and then it is the one that is meant.
    uint64_t counter = find_counter(experiment_catalog(experiment), name);
    for (enum quantity_kind kind = 0; kind < QUANTITY_COUNTER && !counter; kind++) {
        if (!strcasecmp(name, definitions[kind].name)) {
            *quantity = (struct quantity){kind, 0, definitions[kind].form,
                                          quantity_is_recorded(experiment, 0, kind)};
            return true;
        }
    }
    *quantity = (struct quantity){QUANTITY_COUNTER, counter, METRIC_ADDITIVE, counter != 0};
    return counter || !strcasecmp(name, cpi_counters[0]) || !strcasecmp(name, cpi_counters[1]);
}

static struct error *find_quantity(const struct experiment *experiment, const char *name,
                                   struct quantity *quantity) {
    bool is_inclusive = starts_with(name, "i.");
    if (!find_exclusive(experiment, is_inclusive ? name + 2 : name, quantity))
        return unknown_metric(experiment, is_inclusive ? name + 2 : name);
    if (is_inclusive && quantity->form != METRIC_ADDITIVE)
        return error_usage("%s has no inclusive form, since it does not add up", name + 2);
    if (is_inclusive)
        quantity->form = METRIC_INCLUSIVE;
    return NULL;
}

static size_t place_quantity(struct metrics *metrics, struct quantity quantity) {
    for (size_t i = 0; i < metrics->quantity_count; i++) {
        const struct quantity *other = &metrics->quantities[i];
        if (other->kind == quantity.kind && other->counter == quantity.counter &&
            other->form == quantity.form)
            return i;
    }
    metrics->quantities[metrics->quantity_count] = quantity;
    return metrics->quantity_count++;
}

// In lower case, without spaces, and without er_print's `e.` for exclusive.
static char *plain_name(const char *name) {
    struct text plain = {0};
    for (bool at_start = true; *name; name++) {
        if (at_start && !strncasecmp(name, "e.", 2)) {
            name++;
        } else if (*name != ' ' && *name != '\t') {
            text_append(&plain, &(char){*name >= 'A' && *name <= 'Z' ? *name | 0x20 : *name}, 1);
            at_start = *name == '/';
        }
    }
    return text_take(&plain);
}

static char *without_abbreviation(const char *name) {
    if (!strcmp(name, "cpi"))
        return copy_string("cycles/instructions");
    return copy_string(!strcmp(name, "i.cpi") ? "i.cycles/i.instructions" : name);
}

struct error *metrics_add(struct metrics *metrics, const char *name, size_t *place) {
    AUTO_FREE char *plain = plain_name(name);
    for (*place = 0; *place < metrics->count; ++*place)
        if (!strcmp(metrics->items[*place].name, plain))
            return NULL;
    if (metrics->count == QUERY_METRICS_LIMIT)
        return error_usage("a table can have at most %d metrics", QUERY_METRICS_LIMIT);
    AUTO_FREE char *dividend = without_abbreviation(plain);
    char *slash = strchr(dividend, '/');
    if (slash)
        *slash = 0;
    if (slash &&
        (strchr(slash + 1, '/') || ends_with(dividend, "cpi") || ends_with(slash + 1, "cpi")))
        return error_usage("a ratio takes two metrics that are not ratios, such as stores/samples");
    struct quantity quantity, divisor;
    TRY(find_quantity(metrics->experiment, dividend, &quantity));
    if (slash)
        TRY(find_quantity(metrics->experiment, slash + 1, &divisor));
    struct metric *metric = &metrics->items[metrics->count++];
    *metric = (struct metric){.name = TAKE(plain),
                              .unit = slash ? "" : unit_of(metrics->experiment, quantity.kind),
                              .is_ratio = slash,
                              .quantity = place_quantity(metrics, quantity)};
    metric->divisor = slash ? place_quantity(metrics, divisor) : metric->quantity;
    return NULL;
}

void metrics_deinit(struct metrics *metrics) {
    for (size_t i = 0; i < metrics->count; i++)
        free(metrics->items[i].name);
    metrics->count = metrics->quantity_count = 0;
}

bool metric_is_recorded(const struct metrics *metrics, size_t place) {
    const struct metric *metric = &metrics->items[place];
    return metrics->quantities[metric->quantity].recorded &&
           metrics->quantities[metric->divisor].recorded;
}

enum metric_form metric_form_of(const struct metrics *metrics, size_t place) {
    const struct metric *metric = &metrics->items[place];
    return metric->is_ratio ? METRIC_RATIO : metrics->quantities[metric->quantity].form;
}

struct mem_unit {
    uint64_t expid;
    const char *name;
};

static struct error *agree_on_unit(const struct experiment *experiment, uint64_t expid,
                                   struct mem_unit *unit) {
    const char *name = fact_text(experiment_catalog(experiment), expid, FACT_MEM_UNIT);
    if (name && !unit->name)
        *unit = (struct mem_unit){expid, name};
    if (!name || !strcmp(name, unit->name))
        return NULL;
    AUTO_FREE char *message = format_string(
        "mem is in %s in %s but in %s in %s, and different units cannot be added; use another "
        "metric (--metrics samples), or one file (--filter 'EXPID == %" PRIu64 "')",
        unit->name, experiment_path(experiment, unit->expid), name,
        experiment_path(experiment, expid), unit->expid);
    AUTO_FREE char *printable = printable_copy(message);
    return error_new("%s", printable);
}

struct error *metrics_settle_units(struct metrics *metrics, const number_list *chunks) {
    bool has_mem = false;
    for (size_t i = 0; i < metrics->quantity_count; i++)
        has_mem |= metrics->quantities[i].kind == QUANTITY_MEM;
    struct mem_unit unit = {0};
    uint64_t previous = 0;
    for (size_t i = 0; has_mem && i < chunks->count; i++) {
        uint64_t expid = experiment_chunk(metrics->experiment, chunks->items[i])->experiment;
        if (expid != previous)
            TRY(agree_on_unit(metrics->experiment, expid, &unit));
        previous = expid;
    }
    for (struct metric *metric = metrics->items; metric < metrics->items + metrics->count; metric++)
        if (unit.name && !metric->is_ratio &&
            metrics->quantities[metric->quantity].kind == QUANTITY_MEM)
            metric->unit = unit.name;
    return NULL;
}

struct error *metric_expression(struct analysis *analysis, const char *metric, char **expression) {
    const struct experiment *experiment = analysis_experiment(analysis);
    CLEANUP(metrics_deinit) struct metrics metrics = {.experiment = experiment};
    size_t place;
    TRY(metrics_add(&metrics, metric, &place));
    if (metric_form_of(&metrics, place) != METRIC_ADDITIVE)
        return error_usage("%s does not add up over events; use a metric such as mem, cpu or sync",
                           metrics.items[place].name);
    const struct quantity *quantity = metrics.quantities;
    struct mem_unit unit = {0};
    for (uint64_t expid = 1; expid <= experiment_file_count(experiment); expid++)
        if (quantity->kind == QUANTITY_MEM)
            TRY(agree_on_unit(experiment, expid, &unit));
    if (!quantity->recorded)
        *expression = copy_string(UNKNOWN_EXPRESSION);
    else if (quantity->kind == QUANTITY_COUNTER)
        *expression = format_string("(KNOWN(COUNTER) && COUNTER == %" PRIu64 " ? " PERIOD " : 0)",
                                    quantity->counter);
    else
        *expression = copy_string(definitions[quantity->kind].expression);
    return NULL;
}
