#include "isa/trial.h"

enum {
    MOST_UNROLLED = 16,
    SHORT_RUN = 256, // bytes: too few for a prefetcher to get going
    NULL_REACH = 65536,
};

void run_trial(struct stage *stage, struct trial *trial) {
    trial->turn = stage->turn;
    rehearse(stage, 1, &trial->takes[0]);
    if (trial->takes[0].has_guessed)
        rehearse(stage, 2, &trial->takes[1]);
    else
        trial->takes[1] = trial->takes[0];
}

static uint64_t magnitude(int64_t number) {
    return number < 0 ? -(uint64_t)number : (uint64_t)number;
}

static unsigned own_access(const struct turn *turn) {
    return turn->access_count - 1;
}

const struct traced *own_address(const struct trial *trial, unsigned turn) {
    return &trial->takes[0].addresses[turn][own_access(trial->turn)];
}

static int64_t step_of(const struct trial *trial, unsigned take, unsigned turn) {
    const struct rehearsal *rehearsal = &trial->takes[take];
    unsigned own = own_access(trial->turn);
    return (int64_t)(rehearsal->addresses[turn + 1][own].number -
                     rehearsal->addresses[turn][own].number);
}

static bool is_regular(const struct trial *trial) {
    const struct traced *last = own_address(trial, TURNS - 1);
    return !last->is_fresh && !last->is_lost && step_of(trial, 0, 0) == step_of(trial, 0, 1) &&
           step_of(trial, 1, 0) == step_of(trial, 1, 1);
}

static bool knows_step(const struct trial *trial) {
    return !own_address(trial, 1)->is_lost && step_of(trial, 0, 0) == step_of(trial, 1, 0);
}

// Whether another access is always as far from the instruction's own, of `lag` turns before.
static bool keeps_distance(const struct trial *trial, unsigned other, unsigned lag,
                           int64_t *distance) {
    for (unsigned take = 0; take < COUNT_OF(trial->takes); take++)
        for (unsigned turn = 1; turn < TURNS; turn++) {
            const struct rehearsal *rehearsal = &trial->takes[take];
            int64_t here =
                (int64_t)(rehearsal->addresses[turn][other].number -
                          rehearsal->addresses[turn - lag][own_access(trial->turn)].number);
            if ((take || turn > 1) && here != *distance)
                return false;
            *distance = here;
        }
    return true;
}

void list_neighbours(const struct trial *trial, uint64_t reach, struct isa_neighbours *neighbours) {
    const struct traced *last = own_address(trial, TURNS - 1);
    neighbours->count = 0;
    for (unsigned other = 0; other < trial->turn->access_count; other++) {
        int64_t distance = 0;
        if ((keeps_distance(trial, other, 0, &distance) ||
             keeps_distance(trial, other, 1, &distance)) &&
            magnitude(distance) <= reach)
            neighbours->list[neighbours->count++] = (struct isa_neighbour){
                distance, trial->turn->sizes[other], last->is_fresh && last->loader == other};
    }
}

static uint64_t wrapped(int64_t distance, uint64_t step) {
    uint64_t rest = magnitude(distance) % step;
    return distance < 0 && rest ? step - rest : rest;
}

// An unrolled loop makes several evenly spaced steps in one turn.
static unsigned steps_in_a_turn(const struct isa_neighbours *neighbours, uint64_t step) {
    for (unsigned steps = (unsigned)min_u64(neighbours->count, MOST_UNROLLED); steps > 1; steps--) {
        unsigned seen = 0;
        for (unsigned i = 0; i < neighbours->count && step % steps == 0; i++) {
            uint64_t offset = wrapped(neighbours->list[i].distance, step);
            seen |= offset % (step / steps) ? 0 : 1u << offset / (step / steps);
        }
        if (seen == low_mask(steps))
            return steps;
    }
    return 1;
}

static uint64_t bytes_used(const struct isa_neighbours *neighbours, uint64_t stride) {
    uint64_t used = 0;
    for (unsigned i = 0; i < neighbours->count; i++) {
        unsigned first = 0;
        while (wrapped(neighbours->list[first].distance, stride) !=
               wrapped(neighbours->list[i].distance, stride))
            first++;
        used += first == i ? neighbours->list[i].size : 0;
    }
    return used;
}

// By the comparison that will be the first to come out even; 0 when none will.
uint64_t turns_left(const struct trial *trial, unsigned branches) {
    uint64_t least = 0;
    for (unsigned test = 0; test < trial->turn->test_count; test++) {
        const int64_t(*gaps)[TURN_TESTS] = trial->takes[0].gaps;
        int64_t gap = gaps[0][test], change = (int64_t)((uint64_t)gaps[1][test] - (uint64_t)gap);
        if (!(branches >> test & 1) || !change ||
            (uint64_t)gaps[2][test] - (uint64_t)gaps[1][test] != (uint64_t)change ||
            gap != trial->takes[1].gaps[0][test] || (gap && (gap < 0) == (change < 0)))
            continue;
        uint64_t left = 1 + magnitude(gap) / magnitude(change);
        least = least ? min_u64(least, left) : left;
    }
    return least;
}

struct isa_motion motion_of(const struct trial *trial) {
    uint64_t step = magnitude(step_of(trial, 0, 0));
    if (!is_regular(trial))
        return (struct isa_motion){PATTERN_GATHERED, knows_step(trial), step};
    if (!knows_step(trial))
        return (struct isa_motion){PATTERN_STRIDED};
    if (!step)
        return (struct isa_motion){PATTERN_FIXED};
    struct isa_neighbours neighbours;
    list_neighbours(trial, step, &neighbours);
    unsigned steps = steps_in_a_turn(&neighbours, step);
    uint64_t stride = step / steps;
    if (bytes_used(&neighbours, stride) > stride / 2)
        return (struct isa_motion){PATTERN_SEQUENTIAL, true, stride};
    return (struct isa_motion){PATTERN_STRIDED, true, stride, turns_left(trial, ~0u) * steps};
}

// A loop that mixes what it loaded into a hash also waits for each load, but it follows no link:
// its address goes on jumping when every load gives the same.
bool follows_links(const struct trial *trial) {
    if (own_address(trial, 2)->depth <= own_address(trial, 1)->depth ||
        own_address(trial, 1)->depth <= own_address(trial, 0)->depth)
        return false;
    struct trial frozen;
    run_trial(&(struct stage){trial->turn, .is_frozen = true}, &frozen);
    return magnitude(step_of(&frozen, 0, 1)) <= NODE_REACH &&
           magnitude(step_of(&frozen, 1, 1)) <= NODE_REACH;
}

uint64_t next_hop(const struct trial *trial) {
    const struct traced *first = own_address(trial, 0), *second = own_address(trial, 1);
    bool is_null = min_u64(first->number, second->number) < NULL_REACH;
    return knows_step(trial) && !is_null ? magnitude(step_of(trial, 0, 0)) : 0;
}

enum ending ending_of(const struct trial *trial, unsigned exits) {
    uint64_t step = magnitude(step_of(trial, 0, 0)), left = turns_left(trial, exits);
    if (!knows_step(trial) || step > SHORT_RUN)
        return GOES_ON;
    if (left && left <= SHORT_RUN / max_u64(step, 1))
        return ENDS_SOON;
    for (unsigned turn = 0; turn < TURNS; turn++)
        for (unsigned test = 0; test < trial->turn->test_count; test++) {
            const struct traced *jump = &trial->takes[0].jumps[turn][test];
            bool strays = (jump->number & 1) != (trial->turn->jumps >> test & 1);
            if (exits >> test & 1 && jump->is_made_up)
                return turn || jump->is_lost ? GOES_ON : ENDS_UNKNOWN;
            if (exits >> test & 1 && strays)
                return ENDS_SOON;
        }
    return GOES_ON;
}
