#include "diagnose/waiting/holders.h"

#include "diagnose/waiting/stack_groups.h"
#include "diagnose/words.h"
#include "labels/names.h"
#include "runtimes/library_locks.h"

#include <inttypes.h>
#include <string.h>

enum {
    STACKS_READ = 1000,
    ENDS_READ = 32,
    WAITS_READ = 200,
    PLACES_SHOWN = 5,
    CALLERS_NAMED = 3,
};

#define LEAST_OF_OWNER 0.4 // of the waiting

// Stacks at which a hold ends or begins.
struct hold_end {
    frame_list frames;
    bool is_release;
};

typedef ARRAY(struct hold_end) hold_ends;

static void hold_ends_deinit(hold_ends *ends) {
    ARRAY_EACH(end, ends)
        ARRAY_FREE(&end->frames);
    ARRAY_FREE(ends);
}

void holders_deinit(struct holders *holders) {
    ARRAY_FREE(&holders->places);
}

static struct error *add_ends(const struct survey *survey, const char *clause, bool is_release,
                              hold_ends *ends) {
    AUTO_ARRAY number_list stacks = {0};
    TRY(costliest_values(survey, clause, "STACK_ID", is_release ? "wakes" : "sync", ENDS_READ,
                         &stacks));
    ARRAY_EACH(stack, &stacks) {
        struct hold_end end = {.is_release = is_release};
        stack_frames(survey->catalog, *stack, &end.frames);
        ARRAY_PUSH(ends, end);
    }
    return NULL;
}

// How many of the outer frames are those of one run of the same functions.
static size_t common_depth(const frame_list *one, const frame_list *other) {
    size_t depth = 0;
    for (bool is_same_call = true; is_same_call && depth < min_u64(one->count, other->count);) {
        const struct stack_frame *left = &one->items[one->count - 1 - depth];
        const struct stack_frame *right = &other->items[other->count - 1 - depth];
        if (left->function != right->function)
            break;
        is_same_call = left->line == right->line;
        depth++;
    }
    return depth;
}

// The function that holds a lock is on the stack both while it works and as it lets go. Another
// thread's lock call shows it only if it is in that very function.
static void find_holding_frame(const struct catalog *catalog, const hold_ends *ends,
                               struct holding *holding) {
    AUTO_ARRAY frame_list frames = {0};
    stack_frames(catalog, holding->stack, &frames);
    size_t depth = 0;
    ARRAY_EACH(end, ends) {
        size_t common = holding->is_chained ? 0 : common_depth(&frames, &end->frames);
        if (end->is_release || common == end->frames.count)
            depth = max_u64(depth, common);
    }
    while (depth > 1 &&
           only_takes_lock(
               catalog_function(catalog, frames.items[frames.count - depth].function)->name))
        depth--;
    size_t place = frames.count - depth;
    while (place < frames.count && !is_own_frame(catalog, &frames.items[place]))
        place++; // a library's lock is held by its caller
    holding->is_hold = place < frames.count;
    if (!holding->is_hold)
        for (place = 0; place < frames.count && !is_own_frame(catalog, &frames.items[place]);)
            place++;
    place = place < frames.count ? place : 0;
    if (frames.count)
        holding->frame = frames.items[place];
    holding->callee = place ? frames.items[place - 1].function : 0;
    // A wait's stack ends where it calls the lock, and so it does through a wrapper.
    if (holding->state == BLAME_SLEEPING &&
        only_takes_lock(catalog_function(catalog, holding->callee)->name))
        holding->callee = 0;
}

static void add_holding(struct holders *holders, const struct holding *holding) {
    ARRAY_EACH(other, &holders->places)
        if (other->frame.function == holding->frame.function && other->state == holding->state &&
            other->callee == holding->callee && other->is_chained == holding->is_chained) {
            other->blame += holding->blame;
            return;
        }
    ARRAY_PUSH(&holders->places, *holding);
}

static int compare_holdings(const void *left_item, const void *right_item) {
    const struct holding *left = left_item, *right = right_item;
    return THREE_WAY(right->blame, left->blame) ?: THREE_WAY(left->stack, right->stack);
}

// That a holder waits for a CPU says little of its code.
static struct error *choose_lead(const struct survey *survey, const char *causes,
                                 struct holders *holders) {
    ARRAY_EACH(holding, &holders->places)
        if (holding->stack && (!holders->lead || (holders->lead->state == BLAME_QUEUING &&
                                                  holding->state != BLAME_QUEUING)))
            holders->lead = holding;
    if (!holders->lead)
        return NULL;
    AUTO_FREE char *clause =
        format_string("(%s) && STACK_ID == %" PRIu64, causes, holders->lead->stack);
    AUTO_TABLE struct table threads = {0};
    TRY(survey_ask(survey,
                   (struct question){clause, {"THREAD_UID", "HOLDER_SEEN"}, "blame", 1, true},
                   &threads));
    holders->thread = key_or_zero(&threads, 0, 0);
    holders->seen = (enum holder_seen)key_or_zero(&threads, 0, 1);
    return NULL;
}

struct error *holders_find(const struct survey *survey, const char *causes, const char *waits,
                           uint64_t waited, struct holders *holders) {
    if (!survey_has(survey, COLUMN_HOLDER))
        return NULL;
    CLEANUP(hold_ends_deinit) hold_ends ends = {0};
    TRY(add_ends(survey, causes, true, &ends));
    TRY(add_ends(survey, waits, false, &ends));
    AUTO_TABLE struct table stacks = {0};
    TRY(survey_ask(
        survey,
        (struct question){
            causes, {"STACK_ID", "BLAME_STATE", "THREAD_UID != HOLDER_UID"}, "blame", STACKS_READ},
        &stacks));
    holders->blame = total(&stacks, 0);
    for (size_t row = 0; row < stacks.row_count && cell(&stacks, row, 0); row++) {
        const struct key *state = &stacks.rows[row].keys[1];
        struct holding holding = {.stack = key_or_zero(&stacks, row, 0),
                                  .state = state->known ? (enum blame_state)state->value
                                                        : BLAME_STATE_COUNT,
                                  .is_chained = key_or_zero(&stacks, row, 2),
                                  .blame = cell(&stacks, row, 0)};
        find_holding_frame(survey->catalog, &ends, &holding);
        add_holding(holders, &holding);
    }
    ARRAY_SORT(&holders->places, compare_holdings);
    TRY(choose_lead(survey, causes, holders));
    // An owner is charged for the whole of a wait, though it may have let go early on.
    if (holders->lead && holders->seen == SEEN_OWNING &&
        (double)holders->lead->blame < LEAST_OF_OWNER * (double)waited)
        holders->lead = NULL;
    return NULL;
}

struct error *causes_clause(const struct survey *survey, const char *waits, const char *metric,
                            char **causes) {
    AUTO_ARRAY number_list stacks = {0};
    TRY(costliest_values(survey, waits, "STACK_ID", metric, WAITS_READ, &stacks));
    *causes = among_clause("WAITER_STACK", &stacks);
    return NULL;
}

static struct value name_value(const struct catalog *catalog, enum catalog_table table,
                               uint64_t id) {
    return text_value(id ? name_of_row(catalog, table, id) : NULL);
}

void exhibit_holders(const struct survey *survey, struct finding *finding, const char *title,
                     const struct holders *holders) {
    static const char *const columns[] = {"share", "function", "source", "calls", "state", NULL};
    const struct catalog *catalog = survey->catalog;
    const struct holding *lead = holders->lead;
    finding_add_value(finding, "blame", TIME_VALUE(holders->blame));
    finding_add_value(finding, "holder",
                      name_value(catalog, TABLE_FUNCTIONS, lead ? lead->frame.function : 0));
    if (!lead)
        return;
    finding_add_value(finding, "holder_thread", ID_VALUE(holders->thread));
    finding_add_value(finding, "holder_name", text_value(thread_name(survey, holders->thread)));
    finding_add_value(finding, "holder_seen",
                      text_value(copy_string(seen_names[holders->seen].label)));
    finding_begin_exhibit(finding, "holders", title, columns);
    for (size_t i = 0; i < holders->places.count && i < PLACES_SHOWN; i++) {
        const struct holding *place = &holders->places.items[i];
        double share = fraction((double)place->blame, (double)holders->blame);
        if (share < 0.01 && place != lead)
            continue;
        const char *state =
            place->state < BLAME_STATE_COUNT ? blame_state_names[place->state].label : NULL;
        FINDING_ADD_ROW(finding, SHARE_VALUE(share),
                        name_value(catalog, TABLE_FUNCTIONS, place->frame.function),
                        name_value(catalog, TABLE_LINES, place->frame.line),
                        name_value(catalog, TABLE_FUNCTIONS, place->callee),
                        text_value(state ? copy_string(state) : NULL));
    }
    exhibit_stack(survey, finding, "holder_stack", "The stack that is most to blame", lead->stack);
}

char *frame_phrase(const struct catalog *catalog, const struct stack_frame *frame) {
    AUTO_FREE char *function = name_of_row(catalog, TABLE_FUNCTIONS, frame->function);
    AUTO_FREE char *line = name_of_row(catalog, TABLE_LINES, frame->line);
    return format_string("%s%s%s", function ?: "an unknown function", line ? " at " : "",
                         line ?: "");
}

char *callers_phrase(const struct catalog *catalog, uint64_t stack, size_t depth) {
    AUTO_FREE char *innermost = code_phrase(catalog, stack);
    struct text phrase = {0};
    text_add(&phrase, innermost ?: "unknown code");
    AUTO_ARRAY frame_list frames = {0};
    own_frames(catalog, stack, &frames);
    for (size_t i = 1; i < min_u64(frames.count, depth); i++) {
        if (strcmp(catalog_function(catalog, frames.items[i - 1].function)->name, "main") == 0)
            break;
        if (frames.items[i].function == frames.items[i - 1].function)
            continue;
        AUTO_FREE char *caller = frame_phrase(catalog, &frames.items[i]);
        text_format(&phrase, ", called by %s", caller);
    }
    return text_take(&phrase);
}

char *doing_phrase(const struct catalog *catalog, const struct holding *holding) {
    static const char *const verbs[] = {[BLAME_RUNNING] = "runs",
                                        [BLAME_SLEEPING] = "sleeps",
                                        [BLAME_QUEUING] = "waits for a CPU",
                                        [BLAME_STATE_COUNT] = "is"};
    const char *verb = verbs[holding->state];
    if (!holding->is_hold) {
        AUTO_FREE char *callers = callers_phrase(catalog, holding->stack, CALLERS_NAMED);
        return format_string("%s in %s", verb, callers);
    }
    AUTO_FREE char *callee =
        holding->callee ? name_of_row(catalog, TABLE_FUNCTIONS, holding->callee) : NULL;
    AUTO_CODE_PLACE struct code_place place = code_place_of(catalog, holding->stack);
    if (!callee)
        return holding->state == BLAME_QUEUING ? copy_string(verb) : NULL;
    bool is_deeper = holding->state == BLAME_SLEEPING && place.library_call &&
                     strcmp(place.library_call, callee) != 0;
    return is_deeper ? format_string("%s in %s (in %s)", verb, callee, place.library_call)
                     : format_string("%s in %s", verb, callee);
}
