#include "measure/scale/profile.h"

#include "diagnose/survey.h"
#include "labels/names.h"

#include <inttypes.h>
#include <string.h>

#define MILLION 1e6
#define FAIR_PART 0.1 // of the busiest thread's or CPU's time

enum {
    NEAR_LINES = 64 // data with samples on more lines, or on a line each, is spread wide
};

// The most exact name that an address has, and which of the three it is.
#define DATA_KEY "KNOWN(DOBJ) ? DOBJ*4 : KNOWN(ALLOC_SITE) ? ALLOC_SITE*4+1 : REGION*4+2"

static const struct {
    const char *token;
    enum catalog_table table;
} data_names[] = {
    {"DOBJ", TABLE_VARIABLES}, {"ALLOC_SITE", TABLE_SITES}, {"REGION", TABLE_REGIONS}};

static uint64_t hash_of(const char *name) {
    return hash_bytes(name, strlen(name));
}

uint64_t code_of_stack(const struct catalog *catalog, uint64_t stack) {
    return hash_of(own_function(catalog, stack));
}

uint64_t instruction_of_stack(const struct catalog *catalog, uint64_t stack) {
    const struct instruction_row *instruction =
        catalog_instruction(catalog, catalog_stack(catalog, stack)->instruction);
    return hash_of(catalog_module(catalog, instruction->module)->path) + instruction->address;
}

static struct code_cost *code_named(struct profile *profile, uint64_t code, const char *name) {
    struct map_entry *place = map_insert(&profile->code_places, code, 0, NULL);
    if (!place->number) {
        ARRAY_PUSH(&profile->code, (struct code_cost){code, copy_string(name)});
        place->number = profile->code.count;
    }
    return &profile->code.items[place->number - 1];
}

static void add_data(struct profile *profile, const struct catalog *catalog, uint64_t code,
                     uint64_t key, double share) {
    AUTO_FREE char *name = name_of_row(catalog, data_names[key % 4].table, key / 4);
    if (!name)
        return;
    struct map_entry *place = map_insert(&profile->data_places, code, hash_of(name), NULL);
    if (!place->number) {
        char *clause = format_string("%s == %" PRIu64, data_names[key % 4].token, key / 4);
        uint64_t data = hash_of(name);
        ARRAY_PUSH(&profile->data, (struct data_cost){code, data, TAKE(name), clause});
        place->number = profile->data.count;
    }
    profile->data.items[place->number - 1].cost += share;
}

// By DATA_KEY: the data that is spread wide.
static struct error *find_wide_data(struct analysis *analysis, struct map *wide) {
    AUTO_TABLE struct table lines = {0};
    TRY(ask_run(analysis, "KNOWN(REGION)", KEYS(DATA_KEY, "VADDR>>6"), "cpu,samples", &lines));
    CLEANUP(map_deinit) struct map samples = {0}, line_counts = {0};
    for (size_t row = 0; row < lines.row_count; row++) {
        map_insert(&samples, key_or_zero(&lines, row, 0), 0, NULL)->number += cell(&lines, row, 1);
        map_insert(&line_counts, key_or_zero(&lines, row, 0), 0, NULL)->number++;
    }
    for (struct map_entry *data = NULL; (data = map_next(&samples, data));) {
        uint64_t count = map_find(&line_counts, data->key, 0)->number;
        if (count > NEAR_LINES || (count > 4 && 2 * count > data->number))
            map_insert(wide, data->key, 0, NULL);
    }
    return NULL;
}

enum {
    STACK,
    THREAD,
    DATA,
    IS_KERNEL,
    IS_SPIN,
    IS_ACCESS
};

static enum cost cost_of_row(const struct table *table, size_t row, const struct map *wide) {
    return key_or_zero(table, row, IS_KERNEL)                 ? COST_KERNEL
           : key_or_zero(table, row, IS_SPIN)                 ? COST_SPIN
           : map_find(wide, key_or_zero(table, row, DATA), 0) ? COST_WIDE_MEMORY
           : key_or_zero(table, row, IS_ACCESS)               ? COST_NEAR_MEMORY
                                                              : COST_COMPUTE;
}

static struct error *count_busy(struct analysis *analysis, const char *key, size_t *count) {
    AUTO_TABLE struct table table = {0};
    TRY(ask_run(analysis, NULL, KEYS(key), "cpu", &table));
    for (size_t row = 0; row < table.row_count; row++)
        *count += table.rows[row].keys[0].known &&
                  (double)cell(&table, row, 0) >= FAIR_PART * (double)cell(&table, 0, 0);
    return NULL;
}

struct error *profile_add(struct profile *profile, struct analysis *analysis,
                          const struct timing *timing, struct run_traits *traits) {
    const struct catalog *catalog = analysis_catalog(analysis);
    CLEANUP(map_deinit) struct map wide = {0};
    TRY(find_wide_data(analysis, &wide));
    AUTO_TABLE struct table table = {0};
    TRY(ask_run(
        analysis, NULL,
        KEYS("STACK_ID", "THREAD_UID", DATA_KEY, "IS_KERNEL", "IS_SPIN", "IS_LOAD || IS_STORE"),
        "cpu,samples", &table));
    double whole = (double)max_u64(max_u64(timing->cpu, total(&table, 0)), 1);
    *traits = (struct run_traits){0};
    for (size_t row = 0; row < table.row_count; row++) {
        uint64_t stack = key_or_zero(&table, row, STACK);
        double share = (double)cell(&table, row, 0) / whole;
        enum cost cost = cost_of_row(&table, row, &wide);
        const char *function = own_function(catalog, stack);
        struct code_cost *code = code_named(profile, hash_of(function), function);
        code->costs[cost] += share;
        code->threads |= thread_bit(key_or_zero(&table, row, THREAD));
        if (cost == COST_SPIN) {
            traits->spin += share;
            continue;
        }
        map_insert(&profile->instructions, instruction_of_stack(catalog, stack), 0, NULL)->number +=
            (uint64_t)(share * MILLION);
        if (table.rows[row].keys[DATA].known && cost != COST_KERNEL)
            add_data(profile, catalog, code->code, key_or_zero(&table, row, DATA), share);
    }
    code_named(profile, UNSAMPLED_CODE, "time without samples")->costs[COST_KERNEL] +=
        1 - (double)total(&table, 0) / whole;
    profile->samples += total(&table, 1);
    profile->runs++;
    TRY(count_busy(analysis, "THREAD_UID", &traits->busy_threads));
    return count_busy(analysis, "CPUID", &traits->cpus);
}

void profile_deinit(struct profile *profile) {
    ARRAY_EACH(code, &profile->code)
        free(code->name);
    ARRAY_FREE(&profile->code);
    ARRAY_EACH(data, &profile->data) {
        free(data->name);
        free(data->clause);
    }
    ARRAY_FREE(&profile->data);
    map_deinit(&profile->code_places);
    map_deinit(&profile->data_places);
    map_deinit(&profile->instructions);
}

struct code_cost profile_code(const struct profile *profile, uint64_t code) {
    const struct map_entry *place = map_find(&profile->code_places, code, 0);
    if (!place)
        return (struct code_cost){code};
    struct code_cost mean = profile->code.items[place->number - 1];
    for (enum cost cost = 0; cost < COST_COUNT; cost++)
        mean.costs[cost] /= (double)profile->runs;
    return mean;
}

double profile_data(const struct profile *profile, uint64_t code, uint64_t data) {
    const struct map_entry *place = map_find(&profile->data_places, code, data);
    return place ? profile->data.items[place->number - 1].cost / (double)profile->runs : 0;
}

double profile_instruction(const struct profile *profile, uint64_t instruction) {
    const struct map_entry *entry = map_find(&profile->instructions, instruction, 0);
    return entry ? (double)entry->number / MILLION / (double)profile->runs : 0;
}
