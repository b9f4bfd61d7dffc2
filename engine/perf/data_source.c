#include "perf/data_source.h"

#include "base/memory.h"

#include <linux/perf_event.h>

// Newer than the oldest kernel headers that this builds with.
enum {
    NUMBER_L2_MISS_BUFFER = 5,
    NUMBER_MEMORY_SIDE_CACHE = 6,
    NUMBER_UNCACHED = 8,
    NUMBER_CXL = 9,
    NUMBER_IO = 10,
    SNOOP_PEER = 2,
    HOPS_SHIFT = 43,
    HOPS_SAME_NODE = 1,
};

enum {
    REMOTE_RAM = PERF_MEM_LVL_REM_RAM1 | PERF_MEM_LVL_REM_RAM2,
    REMOTE_CACHE = PERF_MEM_LVL_REM_CCE1 | PERF_MEM_LVL_REM_CCE2,
};

// A level has two spellings: a number, and a bit of the older mask. Nearest first.
static const struct {
    unsigned number, bits;
    enum memory_level level;
} levels[] = {
    {PERF_MEM_LVLNUM_L1, PERF_MEM_LVL_L1, LEVEL_L1},
    {PERF_MEM_LVLNUM_LFB, PERF_MEM_LVL_LFB, LEVEL_FILL_BUFFER},
    {NUMBER_L2_MISS_BUFFER, 0, LEVEL_FILL_BUFFER},
    {PERF_MEM_LVLNUM_L2, PERF_MEM_LVL_L2, LEVEL_L2},
    {PERF_MEM_LVLNUM_L3, PERF_MEM_LVL_L3, LEVEL_L3},
    {PERF_MEM_LVLNUM_L4, 0, LEVEL_L4},
    {NUMBER_MEMORY_SIDE_CACHE, 0, LEVEL_L4},
    {PERF_MEM_LVLNUM_ANY_CACHE, REMOTE_CACHE, LEVEL_ANY_CACHE},
    {PERF_MEM_LVLNUM_RAM, PERF_MEM_LVL_LOC_RAM | REMOTE_RAM, LEVEL_RAM},
    {PERF_MEM_LVLNUM_PMEM, 0, LEVEL_PMEM},
    {NUMBER_CXL, 0, LEVEL_CXL},
    {NUMBER_IO, PERF_MEM_LVL_IO, LEVEL_IO},
    {NUMBER_UNCACHED, PERF_MEM_LVL_UNC, LEVEL_UNCACHED},
};

static unsigned field(uint64_t word, unsigned shift, unsigned width) {
    return word >> shift & ((1u << width) - 1);
}

static enum memory_level named_level(unsigned number, unsigned bits) {
    if (bits & REMOTE_RAM) // before Skylake, the kernel gives Intel's source 0x0b the number of L3
        return LEVEL_RAM;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].number == number)
            return levels[i].level;
    for (size_t i = 0; i < COUNT_OF(levels); i++)
        if (levels[i].bits & bits)
            return levels[i].level;
    return LEVEL_COUNT;
}

static void describe_level(uint64_t word, struct event *event) {
    unsigned bits = field(word, PERF_MEM_LVL_SHIFT, 14);
    enum memory_level level = named_level(field(word, PERF_MEM_LVLNUM_SHIFT, 4), bits);
    bool is_cache = level == LEVEL_L1 || level == LEVEL_FILL_BUFFER || level == LEVEL_L2 ||
                    level == LEVEL_L3 || level == LEVEL_L4;
    // A miss names where the data was not, so it is no answer from that level.
    if ((bits & (PERF_MEM_LVL_HIT | PERF_MEM_LVL_MISS)) == PERF_MEM_LVL_MISS && is_cache)
        level = LEVEL_L1_MISS;
    if (level != LEVEL_COUNT)
        event_set(event, COLUMN_LEVEL, level);
}

static void describe_access(uint64_t word, struct event *event) {
    unsigned operation = field(word, PERF_MEM_OP_SHIFT, 5);
    unsigned access = (operation & PERF_MEM_OP_LOAD ? ACCESS_LOAD : 0) |
                      (operation & PERF_MEM_OP_STORE ? ACCESS_STORE : 0);
    if (!access)
        return;
    if (field(word, PERF_MEM_LOCK_SHIFT, 2) & PERF_MEM_LOCK_LOCKED)
        access |= ACCESS_ATOMIC;
    event_set(event, COLUMN_ACCESS, access);
}

// For IBS, Linux 6.1 gives no hops, and calls a cache of the same node "remote, one hop". Before
// Zen 4 it adds L3, since that cache may be the core's own.
static bool is_remote(uint64_t word, struct processor processor) {
    unsigned bits = field(word, PERF_MEM_LVL_SHIFT, 14);
    if (field(word, HOPS_SHIFT, 3) == HOPS_SAME_NODE)
        return false;
    if (processor.is_amd || bits & PERF_MEM_LVL_L3)
        bits &= ~(unsigned)PERF_MEM_LVL_REM_CCE1;
    return field(word, PERF_MEM_REMOTE_SHIFT, 1) || bits & (REMOTE_RAM | REMOTE_CACHE);
}

// A line that came from the core's own caches or from memory was modified in no other's.
static bool may_be_hitm(const struct event *event) {
    uint64_t level = event_get(event, COLUMN_LEVEL, LEVEL_ANY_CACHE);
    return level != LEVEL_L1 && level != LEVEL_L2 && level != LEVEL_RAM;
}

static void describe_outcome(uint64_t word, struct processor processor, struct event *event) {
    unsigned snoop = field(word, PERF_MEM_SNOOP_SHIFT, 5), tlb = field(word, PERF_MEM_TLB_SHIFT, 7);
    bool is_hitm =
        snoop & PERF_MEM_SNOOP_HITM || field(word, PERF_MEM_SNOOPX_SHIFT, 2) & SNOOP_PEER;
    bool hides_hitm = processor.hides_hitm && !is_hitm && may_be_hitm(event);
    unsigned outcome = (is_hitm ? OUTCOME_HITM : 0) |
                       (is_remote(word, processor) ? OUTCOME_REMOTE : 0) |
                       (tlb & PERF_MEM_TLB_MISS ? OUTCOME_TLB_MISS : 0);
    if (outcome || event_has(event, COLUMN_LEVEL) || snoop > PERF_MEM_SNOOP_NA ||
        tlb > PERF_MEM_TLB_NA)
        event_set(event, COLUMN_OUTCOME, outcome | (hides_hitm ? OUTCOME_HITM_UNTOLD : 0));
}

void data_source_describe(uint64_t word, struct processor processor, struct event *event) {
    uint64_t known_before = event->known;
    describe_access(word, event);
    describe_level(word, event);
    describe_outcome(word, processor, event);
    if (event->known != known_before)
        event_set(event, COLUMN_MEM_SRC, word);
}
