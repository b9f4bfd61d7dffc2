#include "isa/lookback.h"

#define MAX_DEPTH 48      // instructions in a path
#define CHECKING_DEPTH 12 // how far a path is followed only to look for a contradiction
#define MAX_STEPS 400     // over all the paths of a search

struct search {
    const struct scene *scene;
    value_id address, base; // no address: it asks only whether any path is possible
    unsigned min_depth, max_depth, steps;
    unsigned paths;
    bool over, disagreed;
    struct found_address located;
};

static bool may_have_switched(const struct scene *scene, uint32_t index) {
    const struct function *function = scene->function;
    const struct place *place = &function->places[index];
    if (!place->table_target)
        return false;
    for (uint64_t left = function->jump_registers; left; left &= left - 1) {
        value_id target = scene->trail->now.slots[__builtin_ctzll(left)];
        if (bits_agree(trail_value(scene->trail, target), bits_of(scene->start + place->offset)))
            return true;
    }
    return function->jumps_through_table;
}

static bool can_step_back(const struct scene *scene, struct edge edge) {
    return flow_is_modelled(scene->function->places[edge.from].flow) &&
           trail_has_room(scene->trail, function_instruction(scene->function, edge.from));
}

static bool step_back(const struct scene *scene, struct edge edge, value_id *address) {
    return trail_step_back(scene->trail, function_instruction(scene->function, edge.from),
                           scene->start + scene->function->places[edge.from].offset, edge.jumped,
                           address);
}

static void end_path(struct search *search) {
    struct found_address found = {trail_value(search->scene->trail, search->address),
                                  trail_value(search->scene->trail, search->base)};
    if (!search->paths++)
        search->located = found;
    if (!bits_complete(found.base) || found.base.value != search->located.base.value)
        search->located.base = NO_BITS;
    search->disagreed =
        bits_complete(found.address) && !bits_agree(found.address, search->located.address);
    search->over = search->disagreed || !bits_complete(found.address);
}

static void follow(struct search *search, uint32_t place, unsigned depth);

static void follow_edge(struct search *search, struct edge edge, unsigned depth) {
    if (search->steps++ >= MAX_STEPS || !can_step_back(search->scene, edge))
        end_path(search);
    else if (step_back(search->scene, edge, NULL))
        follow(search, edge.from, depth + 1);
}

// Apart from `follow`, so that only forks pay for the saved copy's stack.
static __attribute__((noinline)) void follow_fork(struct search *search, uint32_t place,
                                                  unsigned depth) {
    const struct function *function = search->scene->function;
    struct knowledge saved, *now = &search->scene->trail->now;
    knowledge_copy(&saved, now);
    for (struct edge edge = function_first_edge(function, place);
         edge.from != NO_PLACE && !search->over; edge = function_next_edge(function, place, edge)) {
        knowledge_copy(now, &saved);
        follow_edge(search, edge, depth);
    }
}

static void follow(struct search *search, uint32_t place, unsigned depth) {
    const struct scene *scene = search->scene;
    bool answered =
        depth >= search->min_depth && bits_complete(trail_value(scene->trail, search->address));
    if (answered || depth == search->max_depth || scene->function->places[place].entered ||
        may_have_switched(scene, place)) {
        end_path(search);
        return;
    }
    struct edge first = function_first_edge(scene->function, place);
    if (first.from == NO_PLACE)
        return;
    if (function_next_edge(scene->function, place, first).from == NO_PLACE)
        follow_edge(search, first, depth);
    else
        follow_fork(search, place, depth);
}

bool lookback_may_have_switched(const struct scene *scene, uint32_t place) {
    if (!scene->function->places[place].table_target)
        return false;
    trail_init(scene->trail, scene->state);
    return may_have_switched(scene, place);
}

bool lookback_may_have_come(const struct scene *scene, struct edge edge) {
    struct search search = {scene, .max_depth = CHECKING_DEPTH};
    trail_init(scene->trail, scene->state);
    follow_edge(&search, edge, 0);
    return search.paths > 0;
}

static bool step_to_accessor(struct search *search, struct edge edge, uint32_t accessor) {
    const struct scene *scene = search->scene;
    trail_init(scene->trail, scene->state);
    if (edge.from != accessor) {
        if (!step_back(scene, edge, NULL))
            return false;
        edge = (struct edge){accessor, false};
    }
    if (!step_back(scene, edge, &search->address))
        return false;
    unsigned base = function_instruction(scene->function, accessor)->operand.base;
    search->base = base < ISA_REGISTERS ? scene->trail->now.slots[base] : 0;
    return true;
}

enum lookback lookback_address(const struct scene *scene, struct edge edge, uint32_t accessor,
                               struct found_address *located) {
    // Paths that disagree get a second, longer look, which may rule some of them out.
    for (unsigned min_depth = 0; min_depth <= 2 * CHECKING_DEPTH; min_depth += 2 * CHECKING_DEPTH) {
        struct search search = {scene, .min_depth = min_depth, .max_depth = MAX_DEPTH};
        if (!step_to_accessor(&search, edge, accessor))
            return LOOKBACK_IMPOSSIBLE;
        bool exact = bits_complete(trail_value(scene->trail, search.address));
        follow(&search, accessor, 0);
        *located = search.located;
        if (search.paths && !search.over)
            return exact ? LOOKBACK_EXACT : LOOKBACK_RECOMPUTED;
        if (!search.disagreed)
            break;
    }
    return LOOKBACK_LOST;
}
