#include "diagnose/code_places.h"

#include "labels/names.h"
#include "runtimes/library_locks.h"
#include "runtimes/runtimes.h"

#include <string.h>

enum {
    STACKS_READ = 2000,
    PLACES_SHOWN = 5,
    FRAMES_SHOWN = 32
};

static bool is_in_runtime(const struct catalog *catalog, const struct stack_frame *frame) {
    const struct instruction_row *instruction = catalog_instruction(catalog, frame->instruction);
    return is_runtime_library(catalog_module(catalog, instruction->module)->path);
}

static bool is_in_kernel(const struct catalog *catalog, const struct stack_frame *frame) {
    return catalog_instruction(catalog, frame->instruction)->address >> 63;
}

static bool is_in_system_header(const struct catalog *catalog, const struct stack_frame *frame) {
    const char *path = catalog_source(catalog, catalog_line(catalog, frame->line)->source)->path;
    return is_runtime_source(path) ||
           ASK_RUNTIMES(runtimes, is_own_function,
                        catalog_function(catalog, frame->function)->name);
}

struct frame_row own_frame_of(const struct catalog *catalog, uint64_t instruction) {
    const struct frame_row *frame =
        catalog_frame(catalog, catalog_instruction(catalog, instruction)->frame);
    while (frame->inlined_into &&
           is_in_system_header(
               catalog, &(struct stack_frame){.function = frame->function, .line = frame->line}))
        frame = catalog_frame(catalog, frame->inlined_into);
    return *frame;
}

static bool is_programs(const struct catalog *catalog, const struct stack_frame *frame) {
    return !is_in_runtime(catalog, frame) && !is_in_system_header(catalog, frame);
}

bool is_own_frame(const struct catalog *catalog, const struct stack_frame *frame) {
    return is_programs(catalog, frame) &&
           !only_takes_lock(catalog_function(catalog, frame->function)->name);
}

void own_frames(const struct catalog *catalog, uint64_t stack, frame_list *frames) {
    stack_frames(catalog, stack, frames);
    size_t kept = 0;
    ARRAY_EACH(frame, frames)
        if (is_own_frame(catalog, frame))
            frames->items[kept++] = *frame;
    frames->count = kept;
}

bool is_in_lock_call(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames) {
        if (wait_kind_is(wait_kind_of_function(catalog_function(catalog, frame->function)->name),
                         WAITS_ON_LOCK))
            return true;
        if (is_own_frame(catalog, frame))
            break;
    }
    return false;
}

bool is_thread_start(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    ARRAY_EACH(frame, &frames) {
        if (is_thread_start_function(catalog_function(catalog, frame->function)->name))
            return true; // in a static program too
        if (!is_in_runtime(catalog, frame))
            return false;
    }
    return frames.count;
}

struct code_place code_place_of(const struct catalog *catalog, uint64_t stack) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, stack, &frames);
    if (!frames.count)
        return (struct code_place){0};
    const struct stack_frame *own = frames.items, *end = frames.items + frames.count;
    while (own < end && !is_own_frame(catalog, own))
        own++;
    if (own == end)
        for (own = frames.items; own < end && !is_programs(catalog, own);)
            own++;
    if (own == end)
        own = frames.items;
    bool calls_wrapper = own > frames.items && is_programs(catalog, own - 1);
    bool calls_runtime = own > frames.items && is_in_runtime(catalog, own - 1) &&
                         !is_in_kernel(catalog, own - 1); // an interrupt is no call
    AUTO_FREE char *callee = calls_runtime || calls_wrapper
                                 ? name_of_row(catalog, TABLE_FUNCTIONS, own[-1].function)
                                 : NULL;
    return (struct code_place){
        .function = name_of_row(catalog, TABLE_FUNCTIONS, own->function),
        .source = name_of_row(catalog, TABLE_LINES, own->line),
        .library_call =
            callee ? copy_string(calls_runtime ? public_name_of(callee) : callee) : NULL,
        .calls_wrapper = calls_wrapper,
    };
}

void code_place_deinit(struct code_place *place) {
    free(place->function);
    free(place->source);
    free(place->library_call);
}

char *code_phrase(const struct catalog *catalog, uint64_t stack) {
    AUTO_CODE_PLACE struct code_place place = code_place_of(catalog, stack);
    if (!place.function)
        return NULL;
    AUTO_TEXT struct text phrase = {0};
    if (place.library_call)
        text_format(&phrase, "%s, called by ", place.library_call);
    text_add(&phrase, place.function);
    if (place.source)
        text_format(&phrase, " at %s", place.source);
    return text_take(&phrase);
}

struct place_cost {
    uint64_t cost, stack; // its costliest stack
};

typedef ARRAY(struct place_cost) place_costs;

static int compare_place_costs(const void *left_item, const void *right_item) {
    const struct place_cost *left = left_item, *right = right_item;
    return THREE_WAY(right->cost, left->cost) ?: THREE_WAY(left->stack, right->stack);
}

static void add_up_places(const struct catalog *catalog, const struct table *stacks,
                          place_costs *places) {
    CLEANUP(map_deinit) struct map seen = {0};
    for (size_t row = 0; row < stacks->row_count && cell(stacks, row, 0); row++) {
        AUTO_FREE char *phrase = code_phrase(catalog, key_or_zero(stacks, row, 0));
        if (!phrase)
            continue;
        struct map_entry *entry = map_insert(&seen, hash_bytes(phrase, strlen(phrase)), 0, NULL);
        if (!entry->number) {
            ARRAY_PUSH(places, (struct place_cost){0, key_or_zero(stacks, row, 0)});
            entry->number = places->count;
        }
        places->items[entry->number - 1].cost += cell(stacks, row, 0);
    }
    ARRAY_SORT(places, compare_place_costs);
}

static const char *const code_columns[] = {"share", "function", "source", "calls", NULL};

// Imports may have instructions' addresses and no stacks.
static struct error *exhibit_addresses(const struct survey *survey, struct finding *finding,
                                       const char *clause, const char *metric) {
    AUTO_TABLE struct table code = {0};
    TRY(survey_ask(survey, (struct question){clause, {"PC"}, metric, PLACES_SHOWN}, &code));
    for (size_t row = 0; row < code.row_count; row++)
        if (code.rows[row].keys[0].known && cell(&code, row, 0))
            FINDING_ADD_ROW(
                finding,
                SHARE_VALUE(fraction((double)cell(&code, row, 0), (double)total(&code, 0))),
                ADDRESS_VALUE(key_or_zero(&code, row, 0)), NO_VALUE, NO_VALUE);
    return NULL;
}

struct error *exhibit_code(const struct survey *survey, struct finding *finding, const char *title,
                           const char *clause, const char *metric, uint64_t *top) {
    return exhibit_code_as(survey, finding, "code", title, clause, metric, top);
}

struct error *exhibit_code_as(const struct survey *survey, struct finding *finding,
                              const char *name, const char *title, const char *clause,
                              const char *metric, uint64_t *top) {
    *top = 0;
    finding_begin_exhibit(finding, name, title, code_columns);
    if (!survey_has(survey, COLUMN_STACK))
        return exhibit_addresses(survey, finding, clause, metric);
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(survey, (struct question){clause, {"STACK_ID"}, metric, STACKS_READ}, &stacks));
    AUTO_ARRAY place_costs places = {0};
    add_up_places(survey->catalog, &stacks, &places);
    for (size_t i = 0; i < places.count && i < PLACES_SHOWN; i++) {
        double share = fraction((double)places.items[i].cost, (double)total(&stacks, 0));
        if (i && share < 0.01)
            break;
        struct code_place place = code_place_of(survey->catalog, places.items[i].stack);
        FINDING_ADD_ROW(finding, SHARE_VALUE(share), text_value(place.function),
                        text_value(place.source), text_value(place.library_call));
    }
    *top = places.count ? places.items[0].stack : 0;
    return NULL;
}

void exhibit_stack(const struct survey *survey, struct finding *finding, const char *name,
                   const char *title, uint64_t stack) {
    static const char *const columns[] = {"function", "source", NULL};
    finding_begin_exhibit(finding, name, title, columns);
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(survey->catalog, stack, &frames);
    for (size_t i = 0; i < frames.count && i < FRAMES_SHOWN; i++)
        FINDING_ADD_ROW(
            finding,
            text_value(name_of_row(survey->catalog, TABLE_FUNCTIONS, frames.items[i].function)),
            text_value(name_of_row(survey->catalog, TABLE_LINES, frames.items[i].line)));
}
