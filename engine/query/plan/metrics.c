#include "query/plan/metrics.h"

#include "query/plan/event_tests.h"
#include "store/facts.h"

#include <inttypes.h>
#include <string.h>

// Counters that are known by name, so that without them a table says "not recorded".
static const char *const cpi_counters[] = {"cycles", "instructions"};

static bool chunk_records(const struct chunk_summary *chunk, const struct quantity_kind *kind) {
    const struct event_test *test = kind->shown_by;
    if (test)
        return event_test_passing(test, event_test_operand(test, 0), chunk) != NONE_PASS;
    return kind->is_shown_by_column && chunk->columns[kind->column].known;
}

// A recording that was set up for a quantity has recorded it, even when it saw none.
static bool facts_promise(const struct catalog *catalog, uint64_t expid,
                          const struct quantity_kind *kind) {
    if (kind->fact)
        return fact_text(catalog, expid, kind->fact);
    if (!kind->comes_with_clock)
        return !kind->shown_by && !kind->is_shown_by_column;
    const char *source = fact_text(catalog, expid, FACT_SOURCE);
    return source && (!strcmp(source, "clock") || !strcmp(source, "signal"));
}

bool quantity_is_recorded(const struct experiment *experiment, uint64_t expid,
                          const struct quantity_kind *kind) {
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
    if (quantity->kind != &counter_kind)
        return quantity->kind->name;
    return catalog_counter(experiment_catalog(experiment), quantity->counter)->name;
}

const char *quantity_remedy(const struct quantity_kind *kind) {
    return kind->remedy;
}

static const char *unit_of(const struct experiment *experiment, const struct quantity_kind *kind) {
    const char *unit =
        kind->unit_fact ? fact_text(experiment_catalog(experiment), 0, kind->unit_fact) : NULL;
    return unit ? unit : kind->unit;
}

static uint64_t find_counter(const struct catalog *catalog, const char *name) {
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_COUNTERS); id++)
        if (!strcasecmp(catalog_counter(catalog, id)->name, name))
            return id;
    return 0;
}

void metrics_describe(const struct experiment *experiment, metric_list *list) {
    const struct catalog *catalog = experiment_catalog(experiment);
    const struct quantity_kind *end = quantity_kinds + quantity_kind_count;
    for (const struct quantity_kind *kind = quantity_kinds; kind < end; kind++)
        if (!find_counter(catalog, kind->name))
            ARRAY_PUSH(list, (struct metric_description){
                                 kind->name, unit_of(experiment, kind), kind->meaning,
                                 quantity_is_recorded(experiment, 0, kind)});
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_COUNTERS); id++)
        ARRAY_PUSH(list, (struct metric_description){catalog_counter(catalog, id)->name, "",
                                                     counter_kind.meaning, true});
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
    const struct quantity_kind *kind = counter ? NULL : quantity_kind_find(name);
    if (kind) {
        *quantity =
            (struct quantity){kind, 0, kind->form, quantity_is_recorded(experiment, 0, kind)};
        return true;
    }
    *quantity = (struct quantity){&counter_kind, counter, METRIC_ADDITIVE, counter != 0};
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

struct file_unit {
    const struct quantity_kind *kind;
    uint64_t expid;
    const char *name;
};

static struct error *agree_on_unit(const struct experiment *experiment, uint64_t expid,
                                   struct file_unit *unit) {
    const char *name = fact_text(experiment_catalog(experiment), expid, unit->kind->unit_fact);
    if (name && !unit->name)
        *unit = (struct file_unit){unit->kind, expid, name};
    if (!name || !strcmp(name, unit->name))
        return NULL;
    AUTO_FREE char *message = format_string(
        "%s is in %s in %s but in %s in %s, and different units cannot be added; use another "
        "metric (--metrics samples), or one file (--filter 'EXPID == %" PRIu64 "')",
        unit->kind->name, unit->name, experiment_path(experiment, unit->expid), name,
        experiment_path(experiment, expid), unit->expid);
    AUTO_FREE char *printable = printable_copy(message);
    return error_new("%s", printable);
}

static struct error *settle_unit(struct metrics *metrics, const struct quantity_kind *kind,
                                 const number_list *chunks) {
    struct file_unit unit = {.kind = kind};
    uint64_t previous = 0;
    ARRAY_EACH(chunk, chunks) {
        uint64_t expid = experiment_chunk(metrics->experiment, *chunk)->experiment;
        if (expid != previous)
            TRY(agree_on_unit(metrics->experiment, expid, &unit));
        previous = expid;
    }
    ARRAY_EACH(metric, metrics)
        if (unit.name && !metric->is_ratio && metrics->quantities[metric->quantity].kind == kind)
            metric->unit = unit.name;
    return NULL;
}

struct error *metrics_settle_units(struct metrics *metrics, const number_list *chunks) {
    for (size_t i = 0; i < metrics->quantity_count; i++)
        if (metrics->quantities[i].kind->unit_fact)
            TRY(settle_unit(metrics, metrics->quantities[i].kind, chunks));
    return NULL;
}

struct error *metric_as_expression(const struct experiment *experiment, const char *metric,
                                   char **expression) {
    CLEANUP(metrics_deinit) struct metrics metrics = {.experiment = experiment};
    size_t place;
    TRY(metrics_add(&metrics, metric, &place));
    if (metric_form_of(&metrics, place) != METRIC_ADDITIVE)
        return error_usage("%s does not add up over events; use a metric such as mem, cpu or sync",
                           metrics.items[place].name);
    const struct quantity *quantity = metrics.quantities;
    struct file_unit unit = {.kind = quantity->kind};
    for (uint64_t expid = 1; expid <= experiment_file_count(experiment); expid++)
        if (quantity->kind->unit_fact)
            TRY(agree_on_unit(experiment, expid, &unit));
    *expression = quantity->recorded ? quantity_expression(quantity->kind, quantity->counter)
                                     : copy_string(UNKNOWN_EXPRESSION);
    return NULL;
}
