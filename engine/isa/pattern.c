#include "isa/pattern.h"

#include "isa/rehearsal.h"

#include <string.h>

enum {
    DETOURS = 3,
    MOST_UNROLLED = 16,
    NODE_REACH = 4096,  // bytes, within which two accesses may be to one node
    HOT_AFTER = 8,      // samples of an instruction, before the program's data is read for it
    MEASURED_EVERY = 4, // of the samples whose stride takes a read for each step
};

enum measure { // which samples' registers can add to what the code says
    MEASURE_NONE,
    MEASURE_SOME, // the pattern is settled, and the stride takes reads of the program's data
    MEASURE_ALL,
};

struct loop { // what is known of one instruction's, in one allocation
    struct isa_motion motion;
    enum measure measure;
    uint64_t samples;
    struct turn turn; // its operations follow
};

// Two rehearsals that differ only in what they made up.
struct trial {
    const struct turn *turn;
    struct rehearsal takes[2];
};

static void run_trial(struct stage *stage, struct trial *trial) {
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

static const struct traced *own_address(const struct trial *trial, unsigned turn) {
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

static void list_neighbours(const struct trial *trial, uint64_t reach,
                            struct isa_neighbours *neighbours) {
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
static uint64_t turns_left(const struct trial *trial) {
    uint64_t least = 0;
    for (unsigned test = 0; test < trial->turn->test_count; test++) {
        const int64_t(*gaps)[TURN_TESTS] = trial->takes[0].gaps;
        int64_t gap = gaps[0][test], change = (int64_t)((uint64_t)gaps[1][test] - (uint64_t)gap);
        if (!change || (uint64_t)gaps[2][test] - (uint64_t)gaps[1][test] != (uint64_t)change ||
            gap != trial->takes[1].gaps[0][test] || (gap && (gap < 0) == (change < 0)))
            continue;
        uint64_t left = 1 + magnitude(gap) / magnitude(change);
        least = least ? min_u64(least, left) : left;
    }
    return least;
}

static struct isa_motion motion_of(const struct trial *trial) {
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
    return (struct isa_motion){PATTERN_STRIDED, true, stride, turns_left(trial) * steps};
}

// A loop that mixes what it loaded into a hash also waits for each load, but it follows no link:
// its address goes on jumping when every load gives the same.
static bool follows_links(const struct trial *trial) {
    if (own_address(trial, 2)->depth <= own_address(trial, 1)->depth ||
        own_address(trial, 1)->depth <= own_address(trial, 0)->depth)
        return false;
    struct trial frozen;
    run_trial(&(struct stage){trial->turn, .is_frozen = true}, &frozen);
    return magnitude(step_of(&frozen, 0, 1)) <= NODE_REACH &&
           magnitude(step_of(&frozen, 1, 1)) <= NODE_REACH;
}

static void judge_turn(struct loop *loop) {
    struct trial trial;
    run_trial(&(struct stage){&loop->turn}, &trial);
    const struct traced *last = own_address(&trial, TURNS - 1);
    loop->motion = motion_of(&trial);
    loop->motion.turns = 0;
    loop->measure = MEASURE_ALL;
    if (follows_links(&trial)) {
        loop->motion = (struct isa_motion){PATTERN_CHASE};
        loop->measure = MEASURE_SOME;
    } else if (loop->turn.recurs) {
        loop->motion = (struct isa_motion){PATTERN_NO_LOOP};
        loop->measure = MEASURE_NONE;
    } else if (last->is_lost || last->is_fresh) {
        loop->motion = (struct isa_motion){PATTERN_GATHERED};
        loop->measure = last->is_lost ? MEASURE_NONE : MEASURE_SOME;
    } else if (loop->motion.pattern == PATTERN_FIXED ||
               loop->motion.pattern == PATTERN_SEQUENTIAL) {
        loop->measure = MEASURE_NONE;
    }
}

static bool is_fixed_by_operand(const struct function *function,
                                const struct isa_operand *operand) {
    return operand->index == SLOT_NONE &&
           (operand->base == function->isa->sp || operand->base >= ISA_REGISTERS);
}

static struct loop study(struct function *function, uint32_t place) {
    const struct instruction *instruction = function_instruction(function, place);
    if (instruction->repeat)
        return (struct loop){.motion = {PATTERN_SEQUENTIAL, true, instruction->size}};
    if (instruction->unsupported)
        return (struct loop){.motion = {PATTERN_GATHERED}};
    if (function->places[place].flow == FLOW_CALL ||
        is_fixed_by_operand(function, &instruction->operand))
        return (struct loop){.motion = {PATTERN_FIXED}};
    struct loop loop = {.motion = {PATTERN_NO_LOOP}};
    if (!turn_find(function, place, 0, &loop.turn) || !loop.turn.access_count)
        return loop;
    judge_turn(&loop);
    // In a merge, say, the shortest way round moves on in the other array.
    for (unsigned detour = 1; detour <= DETOURS && loop.motion.pattern == PATTERN_FIXED; detour++) {
        struct loop other = {0};
        if (!turn_find(function, place, detour, &other.turn))
            continue;
        judge_turn(&other);
        bool is_better =
            other.motion.pattern == PATTERN_SEQUENTIAL || other.motion.pattern == PATTERN_CHASE;
        turn_deinit(is_better ? &loop.turn : &other.turn);
        loop = is_better ? other : loop;
    }
    return loop;
}

static const struct loop *count_sample(struct function *function, uint32_t place) {
    struct loop **kept = &function->places[place].loop;
    if (!*kept) {
        struct loop loop = study(function, place);
        size_t size = loop.measure == MEASURE_NONE ? 0 : loop.turn.ops.count * sizeof(struct op);
        *kept = allocate(1, sizeof loop + size);
        **kept = loop;
        (*kept)->turn.ops.items = size ? memcpy(*kept + 1, loop.turn.ops.items, size) : NULL;
        turn_deinit(&loop.turn);
        *function->footprint += sizeof loop + size;
    }
    (*kept)->samples++;
    return *kept;
}

static bool lacks_something(struct isa_motion motion) {
    return !motion.has_stride ? motion.pattern != PATTERN_FIXED
                              : motion.pattern == PATTERN_STRIDED && !motion.turns;
}

static struct isa_motion measure(const struct scene *scene, const struct isa_code *code,
                                 const struct loop *loop) {
    struct stage stage = {&loop->turn, scene->state, scene->start};
    struct isa_motion motion = loop->motion;
    struct trial trial;
    if (loop->measure == MEASURE_ALL) {
        run_trial(&stage, &trial);
        motion = motion_of(&trial);
    }
    if (!lacks_something(motion) || !code->read_data || loop->samples < HOT_AFTER ||
        (loop->measure == MEASURE_SOME && loop->samples % MEASURED_EVERY))
        return motion;
    stage.live = code;
    run_trial(&stage, &trial);
    if (loop->measure == MEASURE_ALL)
        return motion_of(&trial);
    return (struct isa_motion){motion.pattern, knows_step(&trial),
                               magnitude(step_of(&trial, 0, 0))};
}

static bool was_in_loop(const struct scene *scene, const struct turn *turn) {
    if (!scene->state)
        return false;
    int64_t offset = (int64_t)(scene->state->slots[scene->function->isa->ip].value - scene->start);
    return offset >= turn->lowest && offset <= turn->highest;
}

void find_pattern(const struct scene *scene, const struct isa_code *code,
                  struct isa_access *access) {
    uint32_t place = function_place_at(scene->function, (int64_t)(access->pc - scene->start));
    if (!access->access)
        return;
    access->has_motion = true;
    access->motion = (struct isa_motion){PATTERN_FIXED};
    if (access->in_caller || place == NO_PLACE)
        return;
    const struct loop *loop = count_sample(scene->function, place);
    access->motion = loop->measure != MEASURE_NONE && was_in_loop(scene, &loop->turn)
                         ? measure(scene, code, loop)
                         : loop->motion;
}

void find_neighbours(const struct scene *scene, struct isa_neighbours *neighbours) {
    struct loop loop = study(scene->function, scene->place);
    if (loop.turn.access_count) {
        struct trial trial;
        run_trial(&(struct stage){&loop.turn}, &trial);
        list_neighbours(&trial, NODE_REACH, neighbours);
    }
    turn_deinit(&loop.turn);
}
