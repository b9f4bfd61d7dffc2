// Keeps the agent's share of a limited address space (`ulimit -v`) small. The bulk of the channel
// is arrays whose low items are taken first, so a process unmaps their ends and does without.
#include "agent/agent.h"

enum {
    SHARE_OF_LIMIT = 64, // the channel gets one part in this, and the signal stacks another
    DEEPEST_CUT = 64,
    PIECE_LIMIT = 4,
};

// One word, so that no item is unmapped just as a thread begins to use it.
union item_counts {
    struct {
        uint32_t used, allowed;
    };
    uint64_t word;
};

// What is mapped of the segment from the end of one array to the end of the next.
struct piece {
    struct range mapped;
    enum channel_part part;
    uintptr_t items;
    size_t item_size;
};

static const uint32_t full_counts[PART_COUNT] = {
    [PART_LANES] = LANE_COUNT, [PART_WAITERS] = WAITER_COUNT, [PART_CHUNKS] = CHUNK_COUNT};
static _Atomic uint64_t counts[PART_COUNT];
static struct piece pieces[PIECE_LIMIT];
static size_t piece_count, segment_bytes;
static _Atomic uint64_t allowance = UINT64_MAX;

static uintptr_t page_above(uintptr_t address) {
    return (address + agent.page_size - 1) & -agent.page_size;
}

static void add_piece(enum channel_part part, const void *items, size_t item_size) {
    uintptr_t start = piece_count ? pieces[piece_count - 1].mapped.end : (uintptr_t)agent.channel;
    uintptr_t end = ((uintptr_t)items + full_counts[part] * item_size) & -agent.page_size;
    pieces[piece_count++] = (struct piece){{start, end}, part, (uintptr_t)items, item_size};
    counts[part] = (union item_counts){.allowed = full_counts[part]}.word;
}

void address_space_init(unsigned features) {
    add_piece(PART_LANES, agent.channel->lanes, sizeof(struct lane));
    if (features & FEATURE_WAITS) {
        add_piece(PART_WAITERS, agent.board->waiters, sizeof(struct waiter));
        add_piece(PART_WAITERS, agent.board->messages, sizeof(union wait_message));
    }
    if (features & FEATURE_HEAP)
        add_piece(PART_CHUNKS, agent.log->chunks, sizeof(struct log_chunk));
    segment_bytes = segment_size(features);
    pieces[piece_count - 1].mapped.end = page_above((uintptr_t)agent.channel + segment_bytes);
    fit_address_limit();
}

uint32_t allowed_items(enum channel_part part) {
    return (union item_counts){.word = counts[part]}.allowed;
}

bool may_use_item(enum channel_part part, uint32_t index) {
    union item_counts seen = {.word = counts[part]};
    while (index >= seen.used) {
        union item_counts raised = {.used = index + 1, .allowed = seen.allowed};
        if (index >= seen.allowed)
            return false;
        if (atomic_compare_exchange_weak(&counts[part], &seen.word, raised.word))
            break;
    }
    return true;
}

static void allow_only(enum channel_part part, uint32_t wanted) {
    union item_counts seen = {.word = counts[part]}, lowered;
    do {
        lowered = (union item_counts){.used = seen.used,
                                      .allowed = wanted > seen.used ? wanted : seen.used};
    } while (lowered.allowed < seen.allowed &&
             !atomic_compare_exchange_weak(&counts[part], &seen.word, lowered.word));
}

static void cut_piece(struct piece *piece, uint32_t divisor) {
    allow_only(piece->part, (full_counts[piece->part] + divisor - 1) / divisor);
    uintptr_t end = page_above(piece->items + allowed_items(piece->part) * piece->item_size);
    if (end >= piece->mapped.end)
        return;
    KERNEL(munmap, end, piece->mapped.end - end);
    piece->mapped.end = end;
}

void fit_address_limit(void) {
    static _Atomic bool busy;
    uint64_t limit = soft_limit(RLIMIT_AS);
    if (limit == RLIM_INFINITY || atomic_exchange(&busy, true))
        return;
    allowance = limit / SHARE_OF_LIMIT;
    uint32_t divisor = 1;
    while (divisor < DEEPEST_CUT && segment_bytes / divisor > allowance)
        divisor *= 2;
    for (size_t i = 0; i < piece_count; i++)
        cut_piece(&pieces[i], divisor);
    busy = false;
}

void forget_used_items(void) {
    for (enum channel_part part = 0; part < PART_COUNT; part++)
        counts[part] = (union item_counts){.allowed = allowed_items(part)}.word;
}

uint64_t address_allowance(void) {
    return allowance;
}

struct range channel_range_after(uintptr_t address) {
    for (size_t i = 0; i < piece_count; i++)
        if (pieces[i].mapped.end > address)
            return pieces[i].mapped;
    return NO_RANGE;
}

uint64_t soft_limit(int resource) {
    struct rlimit limit;
    return KERNEL(prlimit64, 0, resource, NULL, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

long after_setting_limit(long result, int resource) {
    if (result == 0 && resource == RLIMIT_AS && agent_features() && is_own_process())
        fit_address_limit();
    return result;
}

EXPORT int setrlimit(__rlimit_resource_t resource, const struct rlimit *rlimits) {
    agent_features();
    return (int)after_setting_limit(next.setrlimit(resource, rlimits), resource);
}

EXPORT int prlimit(pid_t pid, enum __rlimit_resource resource, const struct rlimit *new_limit,
                   struct rlimit *old_limit) {
    agent_features();
    return (int)after_setting_limit(next.prlimit(pid, resource, new_limit, old_limit), resource);
}

EXPORT int setrlimit64(__rlimit_resource_t resource, const struct rlimit64 *rlimits) {
    return setrlimit(resource, (const struct rlimit *)rlimits);
}

EXPORT int prlimit64(pid_t pid, enum __rlimit_resource resource, const struct rlimit64 *new_limit,
                     struct rlimit64 *old_limit) {
    return prlimit(pid, resource, (const struct rlimit *)new_limit, (struct rlimit *)old_limit);
}
