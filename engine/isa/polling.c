// The code alone does not prove that a thread spins: in `while (!stop) if (ready) work();` there is
// an idle way round, which a busy thread never takes. So each test on that way must have been seen,
// in the registers of recent samples, to keep the thread on it.
#include "isa/polling.h"

#include "isa/idle_loop.h"
#include "isa/lookahead.h"

enum {
    MOST_TIMES_STAYED = 8,
    WEIGHT_OF_LEAVING = 2
};

static void note_stay(struct idle_loop *loop, unsigned test) {
    loop->times_stayed[test] += loop->times_stayed[test] < MOST_TIMES_STAYED;
}

// `ahead` is the loop's way from the sample on, which starts at index `first`.
static bool keeps_turning(const struct function *function, struct idle_loop *loop, unsigned first,
                          const struct way *ahead, const struct step_ahead *steps) {
    bool is_proven = true;
    for (unsigned step = 0; step < ahead->length; step++) {
        unsigned index = (first + step) % ahead->length;
        uint8_t *times = &loop->times_stayed[index];
        bool must_jump = function->places[ahead->places[step]].target ==
                         ahead->places[(step + 1) % ahead->length];
        if (!(loop->tests >> index & 1))
            continue;
        if (steps[step].taken.known & 1 && (steps[step].taken.value & 1) != must_jump) {
            *times -= (uint8_t)min_u64(*times, WEIGHT_OF_LEAVING);
            return false;
        }
        if (steps[step].taken.known & 1)
            note_stay(loop, index);
        is_proven &= *times > 0;
    }
    return is_proven || __builtin_popcount(loop->tests) == 1;
}

void mark_polling(const struct scene *scene, struct isa_access *access) {
    struct idle_loop *loop = idle_loop_at(scene->function, scene->place);
    if (!loop)
        return;
    unsigned length = loop->way.length, first = way_index(&loop->way, scene->place);
    unsigned accessor = way_index(
        &loop->way, function_place_at(scene->function, (int64_t)(access->pc - scene->start)));
    if (accessor == length)
        return;
    if (access->access && (accessor + 2) % length == first) // a compare, fused with its branch
        note_stay(loop, (accessor + 1) % length);
    struct way ahead = {.length = length};
    for (unsigned step = 0; step < length; step++)
        ahead.places[step] = loop->way.places[(first + step) % length];
    struct step_ahead steps[WAY_LENGTH];
    lookahead_along(scene, &ahead, steps);
    access->spin = keeps_turning(scene->function, loop, first, &ahead, steps);
    if (!access->spin || (access->has_address && loop->polls >> accessor & 1))
        return;
    for (unsigned step = length; step--;)
        if (loop->polls >> (first + step) % length & 1 && bits_complete(steps[step].address)) {
            // What else the loop reads, such as the pointer to the flag, would split its time.
            *access = (struct isa_access){.pc = access->pc,
                                          .spin = true,
                                          .access_known = access->access_known && !access->access,
                                          .has_address = true,
                                          .address = steps[step].address.value,
                                          .origin = ORIGIN_LOCK};
            return;
        }
}
