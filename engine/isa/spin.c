#include "isa/spin.h"

#define MAX_VISITS 128
#define MAX_LOOP_LENGTH 40
#define PROLOGUE_LENGTH 6

// A step of a breadth-first search from the pause.
struct visit {
    uint32_t place, poll;
    unsigned parent, length;
};

static bool is_local(const struct function *function, const struct instruction *instruction,
                     bool framed) {
    unsigned base = instruction->operand.base;
    return !(instruction->access & ACCESS_ATOMIC) &&
           (base == function->isa->sp ||
            (framed && base == function->isa->frame_pointer && instruction->operand.displacement));
}

// Whether the function's first instructions copy the stack pointer to the frame pointer.
static bool has_frame(struct function *function) {
    uint32_t start = function_place_at(function, 0);
    for (uint32_t place = start; place < function->count && place < start + PROLOGUE_LENGTH;
         place++) {
        const struct instruction *instruction = function_instruction(function, place);
        bool reads_sp = false;
        for (unsigned i = 0; i < instruction->op_count && !instruction->access; i++) {
            reads_sp |= instruction->ops[i].a == function->isa->sp;
            if (reads_sp && instruction->ops[i].out == function->isa->frame_pointer)
                return true;
        }
    }
    return false;
}

static bool was_visited(const struct visit *visits, unsigned count, const struct visit *visit) {
    for (unsigned i = 1; i < count; i++)
        if (visits[i].place == visit->place &&
            (visits[i].poll == NO_PLACE) == (visit->poll == NO_PLACE))
            return true;
    return false;
}

static void mark_cycle(struct function *function, const struct visit *visits, unsigned last) {
    for (unsigned i = last; i; i = visits[i].parent) {
        struct place *place = &function->places[visits[i].place];
        place->spins = true;
        if (place->poll == NO_PLACE)
            place->poll = visits[last].poll;
    }
}

// Marks the shortest cycle. If that only counts pauses, it goes on to the shortest that polls.
static void mark_loop(struct function *function, uint32_t pause, bool framed) {
    struct visit visits[MAX_VISITS] = {{pause, NO_PLACE}};
    unsigned count = 1, counting = 0;
    function->places[pause].spins = true;
    for (unsigned at = 0; at < count && visits[at].length < MAX_LOOP_LENGTH; at++) {
        if (at && visits[at].place == pause) {
            if (visits[at].poll == NO_PLACE) {
                mark_cycle(function, visits, counting = at);
                continue;
            }
            mark_cycle(function, visits, at);
            visits[counting].poll = visits[at].poll;
            mark_cycle(function, visits, counting);
            return;
        }
        uint32_t next[2];
        for (unsigned i = function_successors(function, visits[at].place, next); i-- > 0;) {
            const struct instruction *instruction = function_instruction(function, next[i]);
            struct visit visit = {next[i], visits[at].poll, at, visits[at].length + 1};
            bool shared = instruction->access && !is_local(function, instruction, framed);
            if (shared && instruction->access & ACCESS_STORE &&
                !(instruction->access & ACCESS_ATOMIC))
                continue;
            if (shared && visit.poll == NO_PLACE)
                visit.poll = next[i];
            if (count < MAX_VISITS && !was_visited(visits, count, &visit))
                visits[count++] = visit;
        }
    }
}

bool accesses_own_frame(struct function *function, const struct instruction *instruction) {
    return is_local(function, instruction, has_frame(function));
}

unsigned last_shared_access(struct function *function, const struct way *way) {
    for (unsigned index = way->length; index--;) {
        const struct instruction *instruction = function_instruction(function, way->places[index]);
        if (only_flows(function, way->places[index], NULL) && instruction->access & ACCESS_LOAD &&
            (instruction->access == ACCESS_LOAD || instruction->access & ACCESS_ATOMIC) &&
            !accesses_own_frame(function, instruction))
            return index;
    }
    return way->length;
}

void mark_spin_loops(struct function *function) {
    for (uint32_t place = 0; place < function->count; place++)
        if (function->places[place].pauses)
            mark_loop(function, place, has_frame(function));
}
