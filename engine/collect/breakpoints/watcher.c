#include "collect/breakpoints/watcher.h"

#include "base/clock.h"
#include "collect/breakpoints/breakpoint.h"
#include "collect/breakpoints/hot_lines.h"
#include "locate/perf_records.h"
#include "locate/watch_hits.h"

#include <errno.h>
#include <unistd.h>

// A word that is written less often than this costs nobody anything. The registers are held no
// longer, so that a program which wants them all nearly always finds them free.
#define WATCH_TIME (200 * MICROSECOND)
#define LEAST_WATCH_TIME (50 * MICROSECOND) // of the thread's own, for its silence to count
#define SETTLING_TIME (70 * MICROSECOND)    // that setting watchpoints takes from the thread
#define JITTER_DIVISOR 8           // of the time that a trap takes: shorter gaps cannot be told
#define OWN_STACK_REACH (64 << 10) // above the stack pointer
#define RED_ZONE 128

enum {
    // A word is watched for a pair of hits, several times over. Only a steady writer gives each
    // pair at once; one that writes in bursts, and costs little, does not.
    HITS = 2,
    PAIRS = 3,
    TEST_HITS = 6,
    THREADS_A_TURN = 4,
    WATCHES_A_TURN = 4,
    GUESSES = 4,
    GUESS_ONE_IN = 4, // of the samples at atomic instructions
};

typedef ARRAY(struct glimpse) glimpse_list;

struct watcher {
    struct spender *spender;
    struct debug_registers *registers;
    pthread_mutex_t lock; // guards the glimpses
    glimpse_list glimpses;

    struct hot_lines hot;
    bool is_tested;
    uint64_t trap_time; // 0 where watchpoints do not work
    uint64_t watches, refusals, barred_turns;
    const char *obstacle;
};

struct hits {
    struct perf_record records[TEST_HITS];
    size_t count;
};

struct watch {
    struct watch_turn turn; // zeroed for a watch outside any round
    uint64_t address;
    const struct busy_thread *thread;
    struct breakpoint breakpoint;
    struct hits hits; // since it was last set
    unsigned pairs;
    uint64_t shortest_gap, longest_wait; // within a pair, and before one
};

struct watcher *watcher_create(struct spender *spender, struct debug_registers *registers) {
    struct watcher *watcher = NEW(struct watcher);
    *watcher = (struct watcher){spender, registers, PTHREAD_MUTEX_INITIALIZER};
    return watcher;
}

void watcher_destroy(struct watcher *watcher) {
    if (!watcher)
        return;
    ARRAY_FREE(&watcher->glimpses);
    hot_lines_deinit(&watcher->hot);
    free(watcher);
}

void watcher_see(struct watcher *watcher, const struct locator *locator,
                 const struct sighting *sample) {
    const struct event *event = &sample->event;
    uint64_t kind = event->values[COLUMN_KIND], address = event_get(event, COLUMN_VADDR, 0);
    if (!kind_is(kind, KINDS_IN_MEM) || event_get(event, COLUMN_FLAGS, 0) & FLAG_KERNEL)
        return;
    uint64_t stack = sample->registers[register_names_of(isa_host())->stack_pointer];
    struct glimpse glimpse = {sample->pid,
                              sample->tid,
                              kind == KIND_CLOCK ? event_get(event, COLUMN_PERIOD, 0) : 0,
                              address,
                              event_get(event, COLUMN_ACCESS, 0) & ACCESS_STORE,
                              address + RED_ZONE - stack < OWN_STACK_REACH};
    // An atomic instruction waits for the stores before it, whose own lines then draw no samples.
    uint64_t guesses[GUESSES];
    size_t count = event_get(event, COLUMN_ACCESS, 0) & ACCESS_ATOMIC &&
                           hash_number(sample->time) % GUESS_ONE_IN == 0
                       ? guess_earlier_stores(locator, sample, guesses, GUESSES)
                       : 0;
    pthread_mutex_lock(&watcher->lock);
    ARRAY_PUSH(&watcher->glimpses, glimpse);
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(&watcher->glimpses,
                   (struct glimpse){sample->pid, sample->tid, 0, guesses[i], true});
    pthread_mutex_unlock(&watcher->lock);
}

void watcher_forget(struct watcher *watcher, uint32_t pid) {
    hot_lines_forget(&watcher->hot, pid);
}

static void take_hits(struct breakpoint *breakpoint, struct hits *hits) {
    while (hits->count < TEST_HITS && breakpoint_next_hit(breakpoint, &hits->records[hits->count]))
        hits->count++;
}

// In the thread's time, and only while the watchpoint was on.
static uint64_t gap_before(const struct hits *hits, size_t hit) {
    return time_since(hit ? watched_time_at(&hits->records[hit - 1]) : 0,
                      watched_time_at(&hits->records[hit]));
}

static uint64_t shortest_gap(const struct hits *hits) {
    uint64_t shortest = UINT64_MAX;
    for (size_t hit = 1; hit < hits->count; hit++)
        shortest = min_u64(shortest, gap_before(hits, hit));
    return shortest;
}

// Watches a word of its own. Some hypervisors accept a watchpoint that never fires.
static void test_watchpoints(struct watcher *watcher) {
    static _Alignas(WATCHED_BYTES) volatile uint64_t word;
    struct debug_registers own = {0};
    struct breakpoint breakpoint;
    watcher->is_tested = true;
    if (breakpoint_set(&breakpoint,
                       &(struct breakpoint_request){&own, isa_host(), 0, 0, (uintptr_t)&word, true,
                                                    TEST_HITS})) {
        for (int i = 0; i < TEST_HITS; i++)
            word = 0;
        struct hits hits = {0};
        take_hits(&breakpoint, &hits);
        watcher->trap_time = hits.count == TEST_HITS ? max_u64(shortest_gap(&hits), 1) : 0;
        breakpoint_clear(&breakpoint);
    }
    debug_registers_deinit(&own);
    if (!watcher->trap_time)
        watcher->obstacle = "This machine gives no hardware watchpoints.";
}

static uint64_t shared_address(void *program, uint32_t from, uint64_t address, uint32_t to) {
    const struct thread *one = program_find_thread(program, from);
    const struct thread *other = program_find_thread(program, to);
    return one && other ? space_shared_address(thread_space(one), address, thread_space(other)) : 0;
}

static uint64_t address_of_word(const struct round *round, size_t after_next) {
    return round->line + (round->next_word + after_next) * WATCHED_BYTES;
}

static bool set_watch(struct watcher *watcher, struct watch *watch) {
    const struct busy_thread *thread = watch->thread;
    if (watch->pairs) // what was begun is finished
        spender_charge(watcher->spender, BREAKPOINT_SETTING_COST);
    else if (!spender_take(watcher->spender, BREAKPOINT_SETTING_COST))
        return false;
    bool is_set =
        breakpoint_set(&watch->breakpoint,
                       &(struct breakpoint_request){watcher->registers, isa_host(), thread->pid,
                                                    thread->tid, watch->address, true, HITS});
    watcher->watches += is_set;
    watcher->refusals += !is_set && errno != ESRCH;
    return is_set;
}

// Returns how many it set, at most WATCHES_A_TURN.
static size_t set_watches(struct watcher *watcher, struct watch_turn turn, uint64_t now,
                          struct watch *watches) {
    struct busy_thread *thread = turn.thread;
    unsigned words = min_u64(debug_registers_free(watcher->registers, thread->pid, thread->tid),
                             min_u64(WATCHES_A_TURN - 1, HOT_LINE_WORDS - turn.round->next_word));
    size_t count = 0;
    for (; count < words; count++) {
        watches[count] = (struct watch){turn, address_of_word(turn.round, count), thread};
        if (!set_watch(watcher, &watches[count]))
            break;
    }
    watcher->refusals += !words;
    thread->watched_at = count || !words ? now : thread->watched_at;
    if (!count || (turn.round->has_gone_round && !turn.round->written))
        return count;
    // Where neither has samples on the line, only this shows that two threads write it at once.
    watches[count] = (struct watch){0};
    const struct busy_thread *other = watches[count].thread =
        hot_lines_other_writer(&watcher->hot, turn, now, &watches[count].address);
    return count + (other && debug_registers_free(watcher->registers, other->pid, other->tid) &&
                    set_watch(watcher, &watches[count]));
}

// Returns whether it has been set once more. Some kernels cannot restart one that is used up.
static bool take_pair(struct watcher *watcher, struct watch *watch) {
    struct hits *hits = &watch->hits;
    take_hits(&watch->breakpoint, hits);
    spender_charge(watcher->spender, hits->count * 2 * BREAKPOINT_HIT_COST);
    if (hits->count < HITS)
        return false;
    watch->shortest_gap =
        min_u64(watch->pairs ? watch->shortest_gap : UINT64_MAX, gap_before(hits, 1));
    watch->longest_wait = max_u64(watch->longest_wait, gap_before(hits, 0));
    if (++watch->pairs == PAIRS || !watch->turn.round)
        return false;
    breakpoint_clear(&watch->breakpoint);
    hits->count = 0;
    return set_watch(watcher, watch);
}

static void wait_for_hits(struct watcher *watcher, struct watch *watches, size_t count) {
    for (uint32_t waiting = (1u << count) - 1; waiting;) {
        nanosleep(&(struct timespec){.tv_nsec = WATCH_TIME}, NULL);
        for (size_t i = 0; i < count; i++)
            if (waiting >> i & 1 && !take_pair(watcher, &watches[i]))
                waiting &= ~(1u << i);
    }
}

// The thread's time between two writes when nothing watches. A trap's own time varies by half.
static uint64_t usual_gap(const struct watcher *watcher, const struct watch *watch) {
    uint64_t trap = watcher->trap_time;
    if (watch->pairs < PAIRS)
        return WATCH_TIME;
    return max_u64(
        max_u64(time_since(trap * 3 / 2, watch->shortest_gap), trap / JITTER_DIVISOR + 1),
        time_since(SETTLING_TIME + trap, watch->longest_wait));
}

// A word whose thread hardly ran is watched again.
static bool has_answer(const struct watch *watch) {
    if (!watch->turn.round || watch->address != address_of_word(watch->turn.round, 0) ||
        !watch->breakpoint.ring)
        return false;
    return watch->pairs == PAIRS ||
           breakpoint_watched_time(&watch->breakpoint) >= SETTLING_TIME + LEAST_WATCH_TIME;
}

static void report_hits(const struct watcher *watcher, const struct watch *watch,
                        const struct locator *locator, uint64_t start) {
    const struct hits *hits = &watch->hits;
    uint64_t cpu_time = has_answer(watch)
                            ? watch_turn_finish(watch->turn, watch->pairs == PAIRS, monotonic_now())
                            : 0;
    for (const struct perf_record *hit = hits->records; hit < hits->records + hits->count; hit++) {
        struct sighting sighting;
        sighting_of_sample(hit, time_since(start, hit->time), &sighting);
        event_set(&sighting.event, COLUMN_CPUID, hit->cpu);
        event_set(&sighting.event, COLUMN_PERIOD,
                  max_u64(cpu_time / usual_gap(watcher, watch) / hits->count, 1));
        locate_watch_hit(locator, &sighting, watch->address, WATCHED_BYTES);
    }
}

void watcher_poll(struct watcher *watcher, const struct locator *locator, uint64_t start) {
    pthread_mutex_lock(&watcher->lock);
    AUTO_ARRAY glimpse_list glimpses = watcher->glimpses;
    watcher->glimpses = (glimpse_list){0};
    pthread_mutex_unlock(&watcher->lock);
    uint64_t now = monotonic_now();
    ARRAY_EACH(glimpse, &glimpses)
        hot_lines_see(&watcher->hot, glimpse, now);
    struct watch_turn turns[THREADS_A_TURN];
    size_t turn_count = hot_lines_choose(&watcher->hot, now, shared_address, locator->program,
                                         turns, COUNT_OF(turns));
    if (watcher->spender->is_barred) {
        watcher->barred_turns += turn_count;
        return;
    }
    if (turn_count && !watcher->is_tested)
        test_watchpoints(watcher);
    struct watch watches[THREADS_A_TURN * WATCHES_A_TURN];
    size_t count = 0;
    for (size_t i = 0; i < turn_count && watcher->trap_time; i++)
        count += set_watches(watcher, turns[i], now, watches + count);
    wait_for_hits(watcher, watches, count);
    for (struct watch *watch = watches; watch < watches + count; watch++) {
        report_hits(watcher, watch, locator, start);
        breakpoint_clear(&watch->breakpoint);
    }
}

const char *watcher_obstacle(const struct watcher *watcher) {
    if (!watcher->obstacle && watcher->barred_turns > watcher->watches)
        return "Threads switched too often for watchpoints to fit in --overhead.";
    return watcher->obstacle
               ?: watcher->refusals > watcher->watches
                  ? "The program or a debugger had the debug registers, or the kernel refused them."
                  : NULL;
}
