#include "isa/pattern.h"

#include "isa/trial.h"

#include <string.h>

enum {
    DETOURS = 4,
    WARM_AFTER = 3,     // samples of an instruction, before its way from the entry is followed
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
    unsigned exits; // a bit for each branch after which the next address is an unrelated one
    bool is_hashed; // its address, or the first of a run
    uint64_t samples;
    struct turn turn; // its operations follow
};

static void judge_turn(struct loop *loop) {
    struct trial trial;
    run_trial(&(struct stage){&loop->turn}, &trial);
    const struct traced *last = own_address(&trial, TURNS - 1);
    loop->motion = motion_of(&trial);
    loop->motion.turns = 0;
    loop->is_hashed = last->is_scrambled;
    loop->measure = MEASURE_ALL;
    if (follows_links(&trial)) {
        loop->motion = (struct isa_motion){PATTERN_CHASE};
        loop->measure = MEASURE_SOME;
    } else if (loop->turn.recurs) {
        loop->motion = (struct isa_motion){PATTERN_NO_LOOP};
        loop->measure = MEASURE_NONE;
    } else if (last->is_lost || last->is_fresh) {
        loop->motion = (struct isa_motion){last->is_lost && loop->is_hashed ? PATTERN_HASHED
                                                                            : PATTERN_GATHERED};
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

static bool is_hashed_on_entry(struct function *function, uint32_t place) {
    CLEANUP(turn_deinit) struct turn turn = {0};
    if (!turn_from_entry(function, place, &turn) || !turn.access_count)
        return false;
    struct rehearsal rehearsal;
    rehearse(&(struct stage){&turn}, 1, &rehearsal);
    return rehearsal.addresses[0][turn.access_count - 1].is_scrambled;
}

// A hash table's probes step evenly, but it is the first one that waits, wherever that lands.
static void find_exits(struct function *function, uint32_t place, struct loop *loop) {
    for (unsigned branch = 0; branch < loop->turn.test_count && branch < DETOURS; branch++) {
        struct loop outer = {0};
        if (turn_find(function, place, branch + 1, &outer.turn))
            judge_turn(&outer);
        bool is_exit = outer.turn.is_only_way || outer.motion.pattern == PATTERN_GATHERED ||
                       outer.motion.pattern == PATTERN_CHASE ||
                       outer.motion.pattern == PATTERN_HASHED;
        loop->is_hashed |= is_exit && outer.is_hashed;
        loop->exits |= is_exit << branch;
        turn_deinit(&outer.turn);
    }
    if (loop->exits)
        loop->measure = MEASURE_ALL;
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
    if (loop.motion.pattern == PATTERN_SEQUENTIAL || loop.measure == MEASURE_ALL)
        find_exits(function, place, &loop);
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
    struct loop *loop = *kept;
    // Most instructions that are sampled at all never get this far.
    if (++loop->samples == WARM_AFTER && (loop->exits || loop->motion.pattern == PATTERN_NO_LOOP)) {
        loop->is_hashed = (loop->exits && loop->is_hashed) || is_hashed_on_entry(function, place);
        if (loop->is_hashed && !loop->exits)
            loop->motion.pattern = PATTERN_HASHED;
    }
    return loop;
}

static bool may_read(const struct isa_code *code, const struct loop *loop) {
    return code->read_data && loop->samples >= HOT_AFTER;
}

static struct isa_motion measure_hop(const struct scene *scene, const struct isa_code *code,
                                     const struct loop *loop) {
    if (!may_read(code, loop) || loop->samples % MEASURED_EVERY)
        return loop->motion;
    struct trial trial;
    run_trial(&(struct stage){&loop->turn, scene->state, scene->start, code}, &trial);
    return (struct isa_motion){loop->motion.pattern, next_hop(&trial), next_hop(&trial),
                               turns_left(&trial, ~0u)};
}

// Returns whether the program's data could not add to it.
static bool measure_on(struct stage *stage, const struct loop *loop, struct isa_motion *motion) {
    struct trial trial;
    run_trial(stage, &trial);
    *motion = motion_of(&trial);
    bool steps_evenly = motion->pattern == PATTERN_SEQUENTIAL || motion->pattern == PATTERN_STRIDED;
    enum ending ending = steps_evenly ? ending_of(&trial, loop->exits) : GOES_ON;
    if (ending == ENDS_SOON) {
        *motion = (struct isa_motion){loop->is_hashed ? PATTERN_HASHED : PATTERN_SHORT_RUN};
        return true;
    }
    return ending == GOES_ON &&
           (motion->has_stride ? motion->pattern != PATTERN_STRIDED || motion->turns
                               : motion->pattern == PATTERN_FIXED);
}

static struct isa_motion measure(const struct scene *scene, const struct isa_code *code,
                                 const struct loop *loop) {
    if (loop->measure == MEASURE_SOME)
        return measure_hop(scene, code, loop);
    struct stage stage = {&loop->turn, scene->state, scene->start};
    struct isa_motion motion;
    if (!measure_on(&stage, loop, &motion) && may_read(code, loop)) {
        stage.live = code;
        measure_on(&stage, loop, &motion);
    }
    return motion;
}

// A clock's sample lies just after its access. The registers of a precise one may be of any time.
static bool has_registers_of_loop(const struct scene *scene, uint32_t accessor,
                                  const struct turn *turn) {
    if (!scene->state)
        return false;
    int64_t offset = (int64_t)(scene->state->slots[scene->function->isa->ip].value - scene->start);
    return scene->place != accessor || (offset >= turn->lowest && offset <= turn->highest);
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
    access->motion =
        loop->measure != MEASURE_NONE && has_registers_of_loop(scene, place, &loop->turn)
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
