#include "diagnose/sharing/conflicts.h"

enum {
    LONGEST_GAP = 200000000, // ns, between samples of a thread that is using the line
    HABIT = 3,               // so many samples show that bytes are a thread's own
    PARTNERS_TRIED = 32,
};

#define RESAMPLED_WORTH 0.34
#define LEAST_CONFLICTS 3
#define LEAST_OVERLAP 0.02   // of the samples that could be conflicts
#define LEAST_MINORITY 0.005 // the lesser party's part of the line's samples
#define NOWHERE SIZE_MAX

struct user { // a thread, on this line
    size_t samples, stores, last;
    uint64_t first_store, last_store;
    byte_mask touched, written;
    uint8_t starts[128]; // samples at each offset, up to HABIT
};

struct link {
    size_t user, next; // `next` is the same thread's next sample
};

struct traffic {
    const struct catalog *catalog;
    const struct line *line;
    ARRAY(struct user) users;
    struct link *links; // for each sample
    uint64_t reach;     // the longest gap in which a thread still uses the line
};

static byte_mask bytes_of(const struct line_sample *sample) {
    return bytes_from(sample->offset, sample->size);
}

static uint64_t gap_between(const struct line_sample *earlier, const struct line_sample *later) {
    return later->own_time - min_u64(earlier->own_time, later->own_time);
}

static void count_sample(struct user *user, const struct line_sample *sample) {
    user->samples++;
    user->touched |= bytes_of(sample);
    user->starts[sample->offset] += user->starts[sample->offset] < HABIT;
    if (!sample->is_store)
        return;
    user->written |= bytes_of(sample);
    user->first_store = user->stores++ ? user->first_store : sample->time;
    user->last_store = sample->time;
}

static void link_samples(struct traffic *traffic) {
    const struct line *line = traffic->line;
    CLEANUP(map_deinit) struct map by_thread = {0};
    AUTO_ARRAY number_list gaps = {0};
    for (size_t at = 0; at < line->kept; at++) {
        const struct line_sample *sample = &line->samples[at];
        struct map_entry *entry = map_insert(&by_thread, sample->thread, 0, NULL);
        if (!entry->number) {
            ARRAY_PUSH(&traffic->users, (struct user){0});
            entry->number = traffic->users.count;
        }
        struct user *user = &traffic->users.items[entry->number - 1];
        if (user->samples) {
            traffic->links[user->last].next = at;
            ARRAY_PUSH(&gaps, gap_between(&line->samples[user->last], sample));
        }
        user->last = at;
        traffic->links[at] = (struct link){entry->number - 1, NOWHERE};
        count_sample(user, sample);
    }
    ARRAY_SORT(&gaps, compare_numbers);
    uint64_t usual = gaps.count ? min_u64(gaps.items[gaps.count / 2], LONGEST_GAP) : 0;
    traffic->reach = min_u64(usual * 5 / 2, LONGEST_GAP);
}

bool is_reuse(const struct catalog *catalog, uint32_t one_id, uint32_t other_id) {
    const struct block_row *one = catalog_block(catalog, one_id);
    const struct block_row *other = catalog_block(catalog, other_id);
    return one_id != other_id && !one->variable && one->space == other->space &&
           one->start < other->start + other->size && other->start < one->start + one->size;
}

static bool surrounds(const struct traffic *traffic, size_t before, size_t at) {
    size_t after = traffic->links[before].next;
    const struct line_sample *samples = traffic->line->samples, *sample = &samples[at];
    if (after == NOWHERE || after <= at ||
        gap_between(&samples[before], &samples[after]) > traffic->reach)
        return false;
    bool shares_cpu = sample->cpu != NO_CPU &&
                      (sample->cpu == samples[before].cpu || sample->cpu == samples[after].cpu);
    return !shares_cpu && !is_reuse(traffic->catalog, sample->block, samples[before].block) &&
           !is_reuse(traffic->catalog, sample->block, samples[after].block);
}

// A store draws few samples, so a thread counts as writing between its first sampled one and its
// last. Bytes that were only set up at the start do not count later.
static byte_mask written_at(const struct user *user, const struct line_sample *sample,
                            uint64_t time) {
    bool is_writing = user->stores > 1 && user->first_store <= time && time <= user->last_store;
    return (is_writing ? user->written : 0) | (sample->is_store ? bytes_of(sample) : 0);
}

enum verdict {
    PEACE,
    APART,
    TOGETHER
};

static enum verdict judge_pair(const struct traffic *traffic, size_t at, size_t before) {
    const struct line_sample *sample = &traffic->line->samples[at];
    const struct line_sample *other = &traffic->line->samples[before];
    const struct user *user = &traffic->users.items[traffic->links[at].user];
    const struct user *partner = &traffic->users.items[traffic->links[before].user];
    byte_mask own_writes = written_at(user, sample, sample->time);
    byte_mask their_writes = written_at(partner, other, sample->time);
    if (!own_writes && !their_writes) {
        if (!sample->is_hitm)
            return PEACE;
        their_writes = partner->touched; // someone wrote, though only loads were sampled
    }
    if (bytes_of(sample) & (their_writes | (own_writes & partner->touched)))
        return TOGETHER;
    bool is_about_others = !their_writes && !(bytes_of(sample) & own_writes);
    return !is_about_others && user->starts[sample->offset] >= HABIT ? APART : PEACE;
}

static enum verdict judge_sample(const struct traffic *traffic, size_t at) {
    enum verdict verdict = PEACE;
    size_t first = at - min_u64(at, PARTNERS_TRIED);
    for (size_t before = at; before-- > first && verdict != TOGETHER;) {
        if (surrounds(traffic, before, at)) {
            enum verdict of_pair = judge_pair(traffic, at, before);
            verdict = of_pair > verdict ? of_pair : verdict;
        }
    }
    return verdict;
}

// The samples without which there would be no conflict: those of all but the busiest thread, or the
// signs of writing, whichever are fewer.
static double minority_of(const struct traffic *traffic, const struct conflicts *conflicts) {
    size_t most = 0;
    ARRAY_EACH(user, &traffic->users)
        most = max_u64(most, user->samples);
    return (double)min_u64(traffic->line->kept - most, conflicts->stores + conflicts->hitms);
}

struct conflicts conflicts_on(const struct catalog *catalog, const struct line *line,
                              byte_mask lock_bytes) {
    struct conflicts conflicts = {0};
    AUTO_FREE struct link *links = allocate(line->kept + 1, sizeof *links);
    struct traffic traffic = {catalog, line, .links = links};
    link_samples(&traffic);
    for (size_t at = 0; traffic.users.count > 1 && at < line->kept; at++) {
        const struct line_sample *sample = &line->samples[at];
        conflicts.stores += sample->is_store;
        conflicts.atomics += sample->is_atomic;
        conflicts.hitms += sample->is_hitm;
        conflicts.resampled += sample->is_resampled;
        enum verdict verdict = judge_sample(&traffic, at);
        if (verdict == PEACE)
            continue;
        bool is_apart = verdict == APART && !(bytes_of(sample) & lock_bytes);
        struct conflict_tally *tally = is_apart ? &conflicts.apart : &conflicts.together;
        tally->count += sample->is_resampled ? RESAMPLED_WORTH : 1;
        tally->bytes |= bytes_of(sample);
    }
    ARRAY_EACH(user, &traffic.users)
        conflicts.writers += user->stores > 0;
    double count = conflicts.apart.count + conflicts.together.count;
    double minority = minority_of(&traffic, &conflicts);
    conflicts.is_contended = count >= LEAST_CONFLICTS && count >= LEAST_OVERLAP * minority &&
                             minority >= 2 && minority >= LEAST_MINORITY * (double)line->kept;
    ARRAY_FREE(&traffic.users);
    return conflicts;
}
