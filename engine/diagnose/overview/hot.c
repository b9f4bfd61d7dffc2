#include "diagnose/overview/hot.h"

#include "diagnose/code_places.h"
#include "diagnose/data_keys.h"
#include "diagnose/excerpt.h"
#include "labels/names.h"

#include <inttypes.h>

enum {
    ROWS_READ = 1000,
    KERNEL_STACKS_READ = 5000,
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
    uint64_t call;     // id in TABLE_SYSCALLS, for time in the kernel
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

// NULL when the spot has too many instructions to take another.
static struct spot *spot_of(struct map *seen, uint64_t key, uint64_t code, struct spot new_spot,
                            spot_list *spots) {
    struct map_entry *entry = map_insert(seen, key, new_spot.data ?: new_spot.call, NULL);
    if (!entry->number) {
        ARRAY_PUSH(spots, new_spot);
        entry->number = spots->count;
    }
    struct spot *spot = &spots->items[entry->number - 1];
    if (has_code(spot, code))
        return spot;
    if (spot->codes.count == INSTRUCTIONS_IN_A_FILTER)
        return NULL;
    ARRAY_PUSH(&spot->codes, code);
    return spot;
}

static void gather_spots(const struct survey *survey, const struct table *table, spot_list *spots) {
    CLEANUP(map_deinit) struct map seen = {0};
    bool has_names = survey_has(survey, COLUMN_STACK);
    for (size_t row = 0; row < table->row_count && cell(table, row, 0); row++) {
        uint64_t code = key_or_zero(table, row, CODE), data = key_or_zero(table, row, DATA);
        struct frame_row place =
            has_names ? own_frame_of(survey->catalog, code) : (struct frame_row){0};
        uint64_t key = has_names ? place.function << 32 | place.line : code;
        struct spot *spot =
            code ? spot_of(&seen, key, code, (struct spot){place, data, .row = row}, spots) : NULL;
        if (!spot)
            continue;
        spot->cost += cell(table, row, 0);
        if (table->rows[row].keys[PATTERN].known)
            spot->by_pattern[key_or_zero(table, row, PATTERN)] += cell(table, row, 0);
    }
}

// The kernel's own functions say little, so its time goes to the line that called it.
static struct error *gather_calls(const struct survey *survey, spot_list *spots) {
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey,
                   (struct question){
                       "KNOWN(SYSCALL_ID)", {"SYSCALL_ID", "STACK_ID"}, "cpu", KERNEL_STACKS_READ},
                   &stacks));
    CLEANUP(map_deinit) struct map seen = {0};
    AUTO_ARRAY frame_list frames = {0};
    for (size_t row = 0; row < stacks.row_count; row++) {
        own_frames(survey->catalog, key_or_zero(&stacks, row, 1), &frames);
        if (!frames.count)
            continue;
        const struct stack_frame *own = frames.items;
        struct spot new_spot = {
            {own->function, own->line}, .call = key_or_zero(&stacks, row, 0), .row = row};
        struct spot *spot =
            spot_of(&seen, own->function << 32 | own->line, own->instruction, new_spot, spots);
        if (spot)
            spot->cost += cell(&stacks, row, 0);
    }
    return NULL;
}

static char *spot_filter(const struct survey *survey, const struct spot *spot) {
    AUTO_TEXT struct text clause = {0};
    bool has_names = survey_has(survey, COLUMN_STACK);
    text_add(&clause, spot->call ? "STACKI SOME IN " : has_names ? "INSTRUCTION IN " : "PC IN ");
    ARRAY_EACH(code, &spot->codes)
        text_format(&clause, has_names ? "%c%" PRIu64 : "%c0x%" PRIx64,
                    code == spot->codes.items ? '(' : ',', *code);
    AUTO_FREE char *data = data_clause(spot->data, true);
    if (spot->call)
        text_format(&clause, ") && SYSCALL_ID == %" PRIu64, spot->call);
    else
        text_format(&clause, ") && %s%s", data,
                    survey_has(survey, COLUMN_SYSCALL) ? " && !KNOWN(SYSCALL_ID)" : "");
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
        (struct question){"!KNOWN(SYSCALL_ID)",
                          {has_names ? "INSTRUCTION" : "PC", NAMED_DATA_KEY, "LOOP_PATTERN"},
                          survey->cpu ? "cpu" : "mem",
                          ROWS_READ},
        &table));
    CLEANUP(spot_list_deinit) spot_list spots = {0};
    gather_spots(survey, &table, &spots);
    if (has_names && survey->cpu && survey_has(survey, COLUMN_SYSCALL))
        TRY(gather_calls(survey, &spots));
    ARRAY_SORT(&spots, compare_spots);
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
                       .call = spot->call ? name_of_row(survey->catalog, TABLE_SYSCALLS, spot->call)
                                          : NULL,
                       .filter = spot_filter(survey, spot),
                       .time = time});
    }
    return NULL;
}
