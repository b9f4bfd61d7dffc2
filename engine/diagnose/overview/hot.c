#include "diagnose/overview/hot.h"

#include "diagnose/code_places.h"
#include "diagnose/data_keys.h"
#include "diagnose/excerpt.h"
#include "labels/names.h"

#include <inttypes.h>

enum {
    ROWS_READ = 1000,
    SPOTS_SHOWN = 5,
    INSTRUCTIONS_IN_A_FILTER = 64
};

enum {
    CODE,
    DATA,
    PATTERN
};

#define LEAST_SHARE 0.02 // but for the first

struct spot {
    struct frame_row place;
    uint64_t data, cost, by_pattern[PATTERN_COUNT];
    size_t row;        // its costliest
    number_list codes; // instructions, or their addresses where there are no stacks
};

typedef ARRAY(struct spot) spot_list;

static void spot_list_deinit(spot_list *spots) {
    ARRAY_EACH(spot, spots)
        ARRAY_FREE(&spot->codes);
    ARRAY_FREE(spots);
}

static int compare_spots(const void *left_item, const void *right_item) {
    const struct spot *left = left_item, *right = right_item;
    return THREE_WAY(right->cost, left->cost) ?: THREE_WAY(left->row, right->row);
}

static bool has_code(const struct spot *spot, uint64_t code) {
    ARRAY_EACH(known, &spot->codes)
        if (*known == code)
            return true;
    return false;
}

static void gather_spots(const struct survey *survey, const struct table *table, spot_list *spots) {
    CLEANUP(map_deinit) struct map seen = {0};
    bool has_names = survey_has(survey, COLUMN_STACK);
    for (size_t row = 0; row < table->row_count && cell(table, row, 0); row++) {
        uint64_t code = key_or_zero(table, row, CODE), data = key_or_zero(table, row, DATA);
        struct frame_row place =
            has_names ? own_frame_of(survey->catalog, code) : (struct frame_row){0};
        if (!code)
            continue;
        struct map_entry *entry =
            map_insert(&seen, has_names ? place.function << 32 | place.line : code, data, NULL);
        if (!entry->number) {
            ARRAY_PUSH(spots, (struct spot){place, data, .row = row});
            entry->number = spots->count;
        }
        struct spot *spot = &spots->items[entry->number - 1];
        if (!has_code(spot, code)) {
            if (spot->codes.count == INSTRUCTIONS_IN_A_FILTER)
                continue;
            ARRAY_PUSH(&spot->codes, code);
        }
        spot->cost += cell(table, row, 0);
        if (table->rows[row].keys[PATTERN].known)
            spot->by_pattern[key_or_zero(table, row, PATTERN)] += cell(table, row, 0);
    }
    ARRAY_SORT(spots, compare_spots);
}

static char *spot_filter(const struct survey *survey, const struct spot *spot) {
    AUTO_TEXT struct text clause = {0};
    bool has_names = survey_has(survey, COLUMN_STACK);
    text_add(&clause, has_names ? "INSTRUCTION IN " : "PC IN ");
    ARRAY_EACH(code, &spot->codes)
        text_format(&clause, has_names ? "%c%" PRIu64 : "%c0x%" PRIx64,
                    code == spot->codes.items ? '(' : ',', *code);
    AUTO_FREE char *data = data_clause(spot->data, true);
    text_format(&clause, ") && %s", data);
    return survey_filter(survey, clause.bytes);
}

static const char *main_pattern(const struct spot *spot) {
    for (size_t pattern = 0; pattern < PATTERN_COUNT; pattern++)
        if (spot->by_pattern[pattern] > spot->cost / 2)
            return pattern_names[pattern].label;
    return NULL;
}

struct error *find_hot_spots(struct survey *survey) {
    bool has_names = survey_has(survey, COLUMN_STACK);
    if (!survey->busy || !(has_names || survey_has(survey, COLUMN_PC)))
        return NULL;
    AUTO_TABLE struct table table = {0};
    TRY(excerpt_ask(
        survey,
        (struct question){.by = {has_names ? "INSTRUCTION" : "PC", NAMED_DATA_KEY, "LOOP_PATTERN"},
                          survey->cpu ? "cpu" : "mem",
                          ROWS_READ},
        &table));
    CLEANUP(spot_list_deinit) spot_list spots = {0};
    gather_spots(survey, &table, &spots);
    for (size_t i = 0; i < spots.count && i < SPOTS_SHOWN; i++) {
        const struct spot *spot = &spots.items[i];
        double time = survey->cpu ? (double)spot->cost : time_of_memory_cost(survey, spot->cost);
        if (i && time < LEAST_SHARE * survey->busy)
            break;
        ARRAY_PUSH(&survey->diagnosis->hot,
                   (struct hot_spot){
                       .data = data_name(survey->catalog, spot->data),
                       .function = has_names ? name_of_row(survey->catalog, TABLE_FUNCTIONS,
                                                           spot->place.function)
                                             : format_string("0x%" PRIx64, spot->codes.items[0]),
                       .source = name_of_row(survey->catalog, TABLE_LINES, spot->place.line),
                       .pattern = main_pattern(spot),
                       .filter = spot_filter(survey, spot),
                       .time = time});
    }
    return NULL;
}
