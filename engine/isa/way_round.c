#include "isa/way_round.h"

enum {
    MOST_VISITS = 128
};

struct visit {
    uint32_t place;
    unsigned parent, length;
};

static bool was_visited(const struct visit *visits, unsigned count, uint32_t place) {
    while (count && visits[count - 1].place != place)
        count--;
    return count;
}

bool find_way(struct function *function, uint32_t from, place_test *may_pass, place_test *is_goal,
              const void *context, struct way *way) {
    struct visit visits[MOST_VISITS] = {{from, 0, 1}};
    for (unsigned at = 0, count = 1; at < count && visits[at].length <= WAY_LENGTH; at++) {
        uint32_t here = visits[at].place;
        uint32_t next[] = {function_next(function, here), function->places[here].target};
        for (unsigned i = 0; i < COUNT_OF(next); i++) {
            if (next[i] != NO_PLACE && is_goal(function, next[i], context)) {
                way->length = visits[at].length;
                for (unsigned left = way->length; left--; at = visits[at].parent)
                    way->places[left] = visits[at].place;
                return true;
            }
            if (next[i] != NO_PLACE && count < MOST_VISITS &&
                !was_visited(visits, count, next[i]) &&
                (!may_pass || may_pass(function, next[i], context)))
                visits[count++] = (struct visit){next[i], at, visits[at].length + 1};
        }
    }
    return false;
}

bool only_flows(struct function *function, uint32_t place, const void *context) {
    (void)context;
    return flow_is_modelled(function->places[place].flow);
}

bool is_plain(struct function *function, uint32_t place, const void *context) {
    return only_flows(function, place, context) &&
           !(function_instruction(function, place)->access & ACCESS_ATOMIC);
}

bool is_place(struct function *function, uint32_t place, const void *wanted) {
    (void)function;
    return place == *(const uint32_t *)wanted;
}

bool lies_on(struct function *function, uint32_t place, const void *way) {
    (void)function;
    return way_index(way, place) < ((const struct way *)way)->length;
}

bool find_way_round(struct function *function, uint32_t place, place_test *may_pass,
                    struct way *way) {
    return find_way(function, place, may_pass, is_place, &place, way);
}

unsigned way_index(const struct way *way, uint32_t place) {
    unsigned index = 0;
    while (index < way->length && way->places[index] != place)
        index++;
    return index;
}
