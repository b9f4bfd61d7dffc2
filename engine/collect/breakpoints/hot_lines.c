#include "collect/breakpoints/hot_lines.h"

#include "base/clock.h"

#define HALF_LIFE (500 * MILLISECOND)
#define STAYS_BUSY (40 * MILLISECOND) // after its last sample
#define LONGEST_PAUSE (2 * SECOND)    // between two rounds of a line
#define PAUSE_DIVISOR 3               // of the time since its first round
#define LEAST_HEAT 0.2                // for a line to be remembered
#define LEAST_SHARE 0.015             // of all heat, for a line that is only read
#define LEAST_SHARE_OF_STORES 0.001   // a store's cost mostly falls on later instructions
#define WORTH_ON_OWN_STACK 0.05       // other threads seldom write there

enum {
    LINES_LIMIT = 8192,
    CANDIDATES_LIMIT = 16,
    ROUNDS_LIMIT = 32, // for a thread
    LEAST_SAMPLES = 4,
    LEAST_STORE_SAMPLES = 2,
};

void hot_lines_deinit(struct hot_lines *hot) {
    ARRAY_EACH(thread, &hot->threads)
        ARRAY_FREE(&thread->rounds);
    ARRAY_FREE(&hot->threads);
    ARRAY_FREE(&hot->lines);
    map_deinit(&hot->line_places);
    map_deinit(&hot->thread_places);
}

// Drops what is cold or belongs to the process.
static void tidy(struct hot_lines *hot, uint64_t now, double least_heat, uint32_t gone) {
    size_t lines = 0, threads = 0;
    map_deinit(&hot->line_places);
    map_deinit(&hot->thread_places);
    ARRAY_EACH(line, &hot->lines)
        if (line->heat >= least_heat && line->pid != gone) {
            hot->lines.items[lines++] = *line;
            map_insert(&hot->line_places, line->pid, line->address, NULL)->number = lines;
        }
    ARRAY_EACH(thread, &hot->threads) {
        if (thread->seen_at + LONGEST_PAUSE < now || thread->pid == gone) {
            ARRAY_FREE(&thread->rounds);
            continue;
        }
        hot->threads.items[threads++] = *thread;
        map_insert(&hot->thread_places, thread->tid, 0, NULL)->number = threads;
    }
    hot->lines.count = lines;
    hot->threads.count = threads;
}

void hot_lines_forget(struct hot_lines *hot, uint32_t pid) {
    if (map_find(&hot->thread_places, pid, 0))
        tidy(hot, 0, 0, pid);
}

static void cool(struct hot_lines *hot, uint64_t now) {
    hot->cooled_at = hot->cooled_at ?: now;
    if (now - hot->cooled_at < HALF_LIFE)
        return;
    hot->cooled_at = now;
    hot->heat /= 2;
    ARRAY_EACH(line, &hot->lines)
        line->heat /= 2;
    tidy(hot, now, hot->lines.count < LINES_LIMIT ? LEAST_HEAT : 1, 0);
}

static void see_line(struct hot_lines *hot, const struct glimpse *glimpse, uint64_t now) {
    uint64_t address = glimpse->address & -(uint64_t)HOT_LINE_BYTES;
    const struct map_entry *place = map_find(&hot->line_places, glimpse->pid, address);
    if (!place && hot->lines.count == LINES_LIMIT)
        return;
    if (!place) {
        ARRAY_PUSH(&hot->lines,
                   (struct hot_line){glimpse->pid, glimpse->tid, address, .is_on_own_stack = true});
        map_insert(&hot->line_places, glimpse->pid, address, NULL)->number = hot->lines.count;
    }
    struct hot_line *line = &hot->lines.items[(place ? place->number : hot->lines.count) - 1];
    line->user = line->user == glimpse->tid ? line->user : 0;
    line->seen_at = now;
    line->heat++;
    line->samples += line->samples < UINT32_MAX;
    line->is_stored_to |= glimpse->is_store;
    line->is_on_own_stack &= glimpse->is_on_own_stack;
}

void hot_lines_see(struct hot_lines *hot, const struct glimpse *glimpse, uint64_t now) {
    cool(hot, now);
    struct map_entry *place = map_insert(&hot->thread_places, glimpse->tid, 0, NULL);
    if (!place->number) {
        ARRAY_PUSH(&hot->threads, (struct busy_thread){glimpse->pid, glimpse->tid});
        place->number = hot->threads.count;
    }
    struct busy_thread *thread = &hot->threads.items[place->number - 1];
    thread->cpu_time += glimpse->cpu_time;
    thread->seen_at = now;
    hot->heat++;
    if (glimpse->address)
        see_line(hot, glimpse, now);
}

static double worth_of(const struct hot_lines *hot, const struct hot_line *line, uint64_t now) {
    double share = line->heat / hot->heat * (line->is_on_own_stack ? WORTH_ON_OWN_STACK : 1);
    bool is_hot = line->is_stored_to && !line->is_on_own_stack
                      ? line->samples >= LEAST_STORE_SAMPLES && share >= LEAST_SHARE_OF_STORES
                      : line->samples >= LEAST_SAMPLES && share >= LEAST_SHARE;
    return is_hot && now - line->seen_at < 2 * HALF_LIFE ? share : 0;
}

struct candidate {
    const struct hot_line *line;
    double worth;
};

static int by_worth(const void *left, const void *right) {
    return THREE_WAY(((const struct candidate *)right)->worth,
                     ((const struct candidate *)left)->worth);
}

static struct round *find_round(const struct busy_thread *thread, uint64_t line) {
    ARRAY_EACH(round, &thread->rounds)
        if (round->line == line)
            return round;
    return NULL;
}

// A new round takes the place of the one that has rested longest.
static struct round *round_of(struct busy_thread *thread, uint64_t line, uint64_t now) {
    struct round *known = find_round(thread, line), *stalest = thread->rounds.items;
    if (known)
        return known;
    ARRAY_EACH(round, &thread->rounds)
        stalest = round->last_at < stalest->last_at ? round : stalest;
    if (thread->rounds.count < ROUNDS_LIMIT) {
        ARRAY_PUSH(&thread->rounds, (struct round){0});
        stalest = &thread->rounds.items[thread->rounds.count - 1];
    }
    *stalest = (struct round){line, now};
    for (unsigned word = 0; word < HOT_LINE_WORDS; word++)
        stalest->counted[word] = thread->cpu_time - min_u64(thread->cpu_time, HALF_LIFE);
    return stalest;
}

// A line's rounds grow rarer as it grows older, so that a long run costs next to nothing.
static double urgency_of(const struct round *round, double worth, uint64_t now) {
    uint64_t rested = now - (round ? round->last_at : 0);
    if (round && !round->next_word &&
        rested < min_u64((now - round->first_at) / PAUSE_DIVISOR, LONGEST_PAUSE))
        return 0;
    return worth * (double)(round && round->next_word ? HALF_LIFE : min_u64(rested, HALF_LIFE));
}

static int by_last_watch(const void *left, const void *right) {
    return THREE_WAY((*(struct busy_thread *const *)left)->watched_at,
                     (*(struct busy_thread *const *)right)->watched_at);
}

size_t hot_lines_choose(struct hot_lines *hot, uint64_t now, shared_address_finder *find,
                        void *context, struct watch_turn *turns, size_t most) {
    AUTO_ARRAY ARRAY(struct busy_thread *) busy = {0};
    ARRAY_EACH(thread, &hot->threads)
        if (now - thread->seen_at < STAYS_BUSY)
            ARRAY_PUSH(&busy, thread);
    if (busy.count < 2)
        return 0;
    AUTO_ARRAY ARRAY(struct candidate) candidates = {0};
    ARRAY_EACH(line, &hot->lines)
        if (worth_of(hot, line, now) > 0)
            ARRAY_PUSH(&candidates, (struct candidate){line, worth_of(hot, line, now)});
    ARRAY_SORT(&candidates, by_worth);
    candidates.count = min_u64(candidates.count, CANDIDATES_LIMIT);
    ARRAY_SORT(&busy, by_last_watch);
    size_t count = 0;
    for (size_t i = 0; i < busy.count && count < most; i++) {
        struct busy_thread *thread = busy.items[i];
        uint64_t chosen = 0;
        double highest = 0;
        ARRAY_EACH(candidate, &candidates) {
            const struct hot_line *line = candidate->line;
            uint64_t address = line->user == thread->tid ? 0
                               : line->pid == thread->pid
                                   ? line->address
                                   : find(context, line->pid, line->address, thread->pid);
            double urgency =
                address ? urgency_of(find_round(thread, address), candidate->worth, now) : 0;
            chosen = urgency > highest ? address : chosen;
            highest = urgency > highest ? urgency : highest;
        }
        if (chosen)
            turns[count++] = (struct watch_turn){thread, round_of(thread, chosen, now)};
    }
    return count;
}

const struct busy_thread *hot_lines_other_writer(const struct hot_lines *hot,
                                                 struct watch_turn turn, uint64_t now,
                                                 uint64_t *word) {
    ARRAY_EACH(thread, &hot->threads) {
        bool may_be = thread != turn.thread && now - thread->seen_at < STAYS_BUSY;
        const struct round *round = may_be ? find_round(thread, turn.round->line) : NULL;
        if (round && round->written) {
            *word = round->line +
                    (uint64_t)__builtin_ctz(round->written) * (HOT_LINE_BYTES / HOT_LINE_WORDS);
            return thread;
        }
    }
    return NULL;
}

uint64_t watch_turn_finish(struct watch_turn turn, bool is_written, uint64_t now) {
    struct round *round = turn.round;
    unsigned bit = 1u << round->next_word;
    round->written = is_written ? round->written | bit : round->written & ~bit;
    uint64_t *counted = &round->counted[round->next_word];
    uint64_t cpu_time = turn.thread->cpu_time - *counted;
    *counted = turn.thread->cpu_time;
    round->next_word = (round->next_word + 1) % HOT_LINE_WORDS;
    round->has_gone_round |= !round->next_word;
    round->last_at = now;
    return cpu_time;
}
