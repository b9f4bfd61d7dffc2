#include "views/info_json.h"

#include "query/query.h"
#include "store/facts.h"
#include "store/schema.h"
#include "views/json.h"

#include <string.h>

static const char *const text_facts[] = {
    FACT_COMMAND,  FACT_HOST,   FACT_KERNEL, FACT_ARCHITECTURE, FACT_PROCESSOR,    FACT_SOURCE,
    FACT_MEM_UNIT, FACT_STATES, FACT_SYNC,   FACT_WHY_NO_PADDR, FACT_WHY_NO_VADDR, FACT_HUGE_PAGES,
};
static const char *const number_facts[] = {
    FACT_DATE,        FACT_DURATION,     FACT_KEPT_FROM,     FACT_RATE,
    FACT_LOST,        FACT_THROTTLED,    FACT_MISSED_CPU,    FACT_SYNC_THRESHOLD,
    FACT_EXIT_STATUS, FACT_RECORDER_CPU, FACT_SAMPLING_COST,
};
static const char *const truth_facts[] = {FACT_COMPLETE, FACT_VIRTUAL_MACHINE, FACT_HEAP};

// For the tables whose first cell is the experiment.
static json_t *count_rows(const struct catalog *catalog, enum catalog_table table, uint64_t expid) {
    uint64_t count = 0;
    for (uint64_t id = 1; id <= catalog_last_id(catalog, table); id++)
        count += ((const union cell *)catalog_row(catalog, table, id))->number == expid;
    return json_count(count);
}

static json_t *caches_to_json(const struct catalog *catalog, uint64_t expid) {
    json_t *caches = json_array();
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_CACHES); id++) {
        const struct cache_row *cache = catalog_cache(catalog, id);
        if (cache->experiment == expid)
            json_array_append_new(
                caches,
                json_pack("{so so so so so}", "level", json_count(cache->level), "size",
                          json_count(cache->size), "line_size", json_count(cache->line_size),
                          "ways", json_count(cache->ways), "sets", json_count(cache->sets)));
    }
    return caches;
}

static json_t *file_to_json(const struct catalog *catalog, uint64_t expid, const char *name) {
    json_t *file = json_pack("{so so}", "file", json_name(name), "expid", json_count(expid));
    for (size_t i = 0; i < COUNT_OF(text_facts); i++)
        json_object_set_new(file, text_facts[i],
                            json_name(fact_text(catalog, expid, text_facts[i])));
    for (size_t i = 0; i < COUNT_OF(number_facts); i++) {
        uint64_t number = fact_number(catalog, expid, number_facts[i], NO_NUMBER);
        json_object_set_new(file, number_facts[i],
                            number == NO_NUMBER ? json_null() : json_count(number));
    }
    for (size_t i = 0; i < COUNT_OF(truth_facts); i++)
        json_object_set_new(file, truth_facts[i],
                            json_boolean(fact_number(catalog, expid, truth_facts[i], 0)));
    json_object_set_new(file, "processes", count_rows(catalog, TABLE_PROCESSES, expid));
    json_object_set_new(file, "threads", count_rows(catalog, TABLE_THREADS, expid));
    json_object_set_new(file, "cpus", count_rows(catalog, TABLE_CPUS, expid));
    json_object_set_new(file, "caches", caches_to_json(catalog, expid));
    json_t *notes = json_array();
    for (uint64_t id = 1; id <= catalog_last_id(catalog, TABLE_FACTS); id++) {
        const struct fact_row *fact = catalog_fact(catalog, id);
        if (fact->experiment == expid && strcmp(fact->name, FACT_NOTE) == 0)
            json_array_append_new(notes, json_name(fact->text));
    }
    json_object_set_new(file, "notes", notes);
    return file;
}

static void add_to(json_t *object, const char *name, uint64_t more) {
    json_object_set_new(
        object, name,
        json_count((uint64_t)json_integer_value(json_object_get(object, name)) + more));
}

static struct error *add_sample_counts(struct analysis *analysis, json_t *info) {
    struct query query = {.by = {"ORIGIN + 0", "REASON + 0", "KNOWN(VADDR)", "KNOWN(PADDR)"},
                          .by_count = 4,
                          .metrics = "samples",
                          .bare = true};
    AUTO_TABLE struct table table = {0};
    TRY(query_run(analysis, &query, &table));
    json_t *origins = json_object(), *reasons = json_object();
    add_to(info, "samples", table.metrics[0].total.count);
    add_to(info, "with_vaddr", 0);
    add_to(info, "with_paddr", 0);
    for (size_t i = 0; i < table.row_count; i++) {
        const struct key *keys = table.rows[i].keys;
        uint64_t samples = table.rows[i].values[0].count;
        add_to(info, "with_vaddr", keys[2].value ? samples : 0);
        add_to(info, "with_paddr", keys[3].value ? samples : 0);
        if (samples && keys[2].value && keys[0].known)
            add_to(origins, origin_names[keys[0].value].label, samples);
        else if (samples && !keys[2].value)
            add_to(reasons, reason_names[keys[1].known ? keys[1].value : REASON_NOT_SUPPLIED].label,
                   samples);
    }
    json_object_set_new(info, "origins", origins);
    json_object_set_new(info, "reasons", reasons);
    return NULL;
}

struct error *info_to_json(struct analysis *analysis, const string_list *names, json_t **out) {
    json_t *files = json_array(), *metrics = json_array();
    json_auto_t *info = json_pack("{so so}", "experiments", files, "metrics", metrics);
    for (size_t i = 0; i < names->count; i++)
        json_array_append_new(files,
                              file_to_json(analysis_catalog(analysis), i + 1, names->items[i]));
    size_t count;
    const struct metric_description *described = analysis_metrics(analysis, &count);
    for (size_t i = 0; i < count; i++)
        if (described[i].recorded)
            json_array_append_new(metrics, json_name(described[i].name));
    TRY(add_sample_counts(analysis, info));
    *out = TAKE(info);
    return NULL;
}
