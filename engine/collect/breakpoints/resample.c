#include "collect/breakpoints/resample.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/map.h"
#include "collect/breakpoints/breakpoint.h"

#include <string.h>

#define LONGEST_HOLD (250 * MILLISECOND)
#define LONGEST_WATCH (60 * MILLISECOND) // then another site gets the debug register
#define LONGEST_MEMORY (2 * SECOND)      // of a site's last addresses
#define MAX_HELD 8192
#define MAX_SITES 2048
#define REMEMBERED 16

struct waiting {
    struct held_sample sample;
    uint64_t since; // 0 until the first poll after it came
};

// An instruction in a thread.
struct site {
    uint32_t pid, tid;
    uint64_t pc, space;
    ARRAY(struct waiting) waiting; // oldest first
    struct breakpoint breakpoint;
    unsigned hits_left;
    uint64_t set_at, hit_at;
    ARRAY(struct isa_access) last; // a ring of REMEMBERED at most
    unsigned hits, reuses;
};

struct resampler {
    const struct isa *isa;
    struct spender *spender;
    struct debug_registers *registers;
    resample_done *done;
    void *context;
    struct map sites; // by (tid, pc)
    size_t held;
    uint64_t now;
};

typedef ARRAY(struct site *) site_list;

struct resampler *resampler_create(const struct isa *isa, struct spender *spender,
                                   struct debug_registers *registers, resample_done *done,
                                   void *context) {
    struct resampler *resampler = NEW(struct resampler);
    *resampler = (struct resampler){isa, spender, registers, done, context};
    return resampler;
}

static void remove_site(struct resampler *resampler, struct site *site) {
    breakpoint_clear(&site->breakpoint);
    map_remove(&resampler->sites, site->tid, site->pc);
    ARRAY_FREE(&site->waiting);
    ARRAY_FREE(&site->last);
    free(site);
}

static site_list list_sites(const struct resampler *resampler) {
    site_list sites = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&resampler->sites, entry));)
        ARRAY_PUSH(&sites, entry->pointer);
    return sites;
}

void resampler_destroy(struct resampler *resampler) {
    if (!resampler)
        return;
    AUTO_ARRAY site_list sites = list_sites(resampler);
    ARRAY_EACH(site, &sites)
        remove_site(resampler, *site);
    map_deinit(&resampler->sites);
    free(resampler);
}

static void drop_oldest(struct resampler *resampler, struct site *site, size_t count) {
    if (!count)
        return;
    site->waiting.count -= count;
    resampler->held -= count;
    memmove(site->waiting.items, site->waiting.items + count,
            site->waiting.count * sizeof *site->waiting.items);
}

// A sample that got no hit of its own shares one of the site's last.
static void give_up(struct resampler *resampler, struct site *site, struct held_sample *sample) {
    if (site->hits)
        sample->access = site->last.items[site->reuses++ % min_u64(site->hits, REMEMBERED)];
    resampler->done(resampler->context, sample);
}

static void give_up_before(struct resampler *resampler, struct site *site, uint64_t time) {
    size_t count = 0;
    for (; count < site->waiting.count && site->waiting.items[count].since <= time; count++)
        give_up(resampler, site, &site->waiting.items[count].sample);
    drop_oldest(resampler, site, count);
}

static void collect_hits(struct resampler *resampler, struct site *site) {
    struct perf_record hit;
    size_t count = 0;
    while (site->breakpoint.ring && count < site->waiting.count &&
           breakpoint_next_hit(&site->breakpoint, &hit)) {
        uint64_t registers[ISA_REGISTERS] = {0};
        for (unsigned number = 0; number < ISA_REGISTERS; number++)
            perf_register(&hit.sample.user_registers, number, &registers[number]);
        struct held_sample *sample = &site->waiting.items[count++].sample;
        isa_resample(resampler->isa, registers, &sample->access);
        if (sample->access.has_address) {
            unsigned turn = site->hits++ % REMEMBERED;
            ARRAY_RESERVE(&site->last, turn + 1)[turn] = sample->access;
            site->hit_at = resampler->now;
        }
        site->hits_left--;
        resampler->done(resampler->context, sample);
    }
    drop_oldest(resampler, site, count);
}

static void finish_site(struct resampler *resampler, struct site *site) {
    collect_hits(resampler, site);
    give_up_before(resampler, site, UINT64_MAX);
    remove_site(resampler, site);
}

void resampler_hold(struct resampler *resampler, const struct held_sample *sample) {
    uint64_t space = event_get(&sample->event, COLUMN_SPACE, 0);
    struct map_entry *entry = map_find(&resampler->sites, sample->tid, sample->access.pc);
    struct site *site = entry ? entry->pointer : NULL;
    if (site && site->space != space) {
        finish_site(resampler, site);
        site = NULL;
    }
    if (!site && resampler->sites.count < MAX_SITES) {
        site = NEW(struct site);
        *site = (struct site){sample->pid, sample->tid, sample->access.pc, space};
        map_insert(&resampler->sites, site->tid, site->pc, NULL)->pointer = site;
    }
    struct held_sample copy = *sample;
    if (!site) {
        resampler->done(resampler->context, &copy);
    } else if (resampler->held == MAX_HELD) {
        give_up(resampler, site, &copy);
    } else {
        ARRAY_PUSH(&site->waiting, (struct waiting){copy});
        resampler->held++;
    }
}

static void tend(struct resampler *resampler, struct site *site) {
    uint64_t now = resampler->now;
    ARRAY_EACH(waiting, &site->waiting)
        if (!waiting->since)
            waiting->since = now;
    collect_hits(resampler, site);
    if (now - site->hit_at > LONGEST_MEMORY)
        site->hits = 0;
    if (now > LONGEST_HOLD)
        give_up_before(resampler, site, now - LONGEST_HOLD);
    if (!site->hits_left || !site->waiting.count || now - site->set_at > LONGEST_WATCH ||
        (site->breakpoint.ring && debug_registers_are_wanted(resampler->registers, site->pid)))
        breakpoint_clear(&site->breakpoint);
    if (!site->waiting.count)
        ARRAY_FREE(&site->waiting);
}

static void watch(struct resampler *resampler, struct site *site) {
    unsigned hits = min_u64(site->waiting.count, BREAKPOINT_MAX_HITS);
    // One register is left for watchpoints.
    if (!hits || site->breakpoint.ring ||
        debug_registers_free(resampler->registers, site->pid, site->tid) < 2 ||
        !spender_take(resampler->spender, BREAKPOINT_SETTING_COST + hits * BREAKPOINT_HIT_COST))
        return;
    site->set_at = resampler->now;
    site->hits_left = hits;
    breakpoint_set(&site->breakpoint,
                   &(struct breakpoint_request){resampler->registers, resampler->isa, site->pid,
                                                site->tid, site->pc, .hits = hits});
}

// Sites with no address to fall back on come first; then those that have waited longest for a turn.
static int compare_need(const void *left_pointer, const void *right_pointer) {
    const struct site *left = *(struct site *const *)left_pointer;
    const struct site *right = *(struct site *const *)right_pointer;
    int order = THREE_WAY(left->hits > 0, right->hits > 0);
    order = order ? order : THREE_WAY(left->set_at, right->set_at);
    return order ? order : THREE_WAY(right->waiting.count, left->waiting.count);
}

void resampler_poll(struct resampler *resampler, uint64_t now) {
    resampler->now = now;
    AUTO_ARRAY site_list sites = list_sites(resampler);
    size_t needy = 0;
    ARRAY_EACH(site, &sites) {
        tend(resampler, *site);
        if ((*site)->waiting.count)
            sites.items[needy++] = *site;
        else if (!(*site)->hits || resampler->sites.count > MAX_SITES * 3 / 4)
            remove_site(resampler, *site);
    }
    sites.count = needy;
    ARRAY_SORT(&sites, compare_need);
    ARRAY_EACH(site, &sites)
        watch(resampler, *site);
}

void resampler_flush(struct resampler *resampler, uint32_t pid) {
    AUTO_ARRAY site_list sites = list_sites(resampler);
    ARRAY_EACH(site, &sites)
        if (!pid || (*site)->pid == pid)
            finish_site(resampler, *site);
}
