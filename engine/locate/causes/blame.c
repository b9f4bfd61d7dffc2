#include "locate/causes/blame.h"

#include "locate/causes/culprit.h"

#define SHORTEST_PART (50 * MICROSECOND)
#define MERGED_WITHIN (10 * MILLISECOND)

enum {
    PARTS_A_ROUND = 8192, // beyond one for each wait
    CREDITS_LIMIT = 65536,
};

struct debt { // what is to be charged of one wait
    const struct thread_history *waiter;
    const struct span *wait;
    uint64_t from, to;
};

typedef ARRAY(struct debt) debt_list;

struct charge {
    struct { // without padding, as it is hashed
        struct awaited awaited;
        struct culprit culprit;
        uint32_t holder;
        uint64_t seen;
    } key;
    uint64_t time, amount;
};

struct round {
    struct blame *blame;
    const struct history *history;
    ARRAY(struct charge) charges;
    struct map places; // (hash of a key, stretch of time) -> index in `charges`, plus 1
};

void blame_deinit(struct blame *blame) {
    map_deinit(&blame->stand_ins);
    map_deinit(&blame->credits);
}

static uint64_t saturated_product(uint64_t left, uint64_t right) {
    uint64_t product;
    return __builtin_mul_overflow(left, right, &product) ? UINT64_MAX / 2 : product;
}

static uint64_t *credit_of(struct blame *blame, const struct awaited *awaited) {
    uint64_t key = awaited->address ? awaited->space : 0;
    return &map_insert(&blame->credits, key, awaited->address ?: awaited->stack, NULL)->number;
}

void blame_add_waiting(struct blame *blame, const struct event *slice, uint64_t length) {
    struct awaited awaited = awaited_of(slice);
    *credit_of(blame, &awaited) += saturated_product(length, event_get(slice, COLUMN_PERIOD, 1));
}

// How far into a wait its holders are known.
static uint64_t end_of_holds(const struct history *history, const struct thread_history *waiter,
                             const struct span *wait) {
    struct hold hold;
    if (find_hold(history, waiter, wait, wait->end - 1, &hold))
        return wait->end;
    const struct wake_up *last =
        last_wake_up(&waiter->woken, wait->start, wait->end)
            ?: last_wake_up(history_of_lock(history, &wait->awaited), wait->start, wait->end);
    return last ? last->time : wait->start;
}

// Goes back from the horizon to the last wait that had begun before the previous round.
static void list_debts(const struct round *round, const struct thread_history *waiter,
                       const span_list *spans, uint64_t horizon, debt_list *debts) {
    for (size_t i = ARRAY_COUNT_LEADING(span, spans, span->start < horizon); i-- > 0;) {
        struct span *wait = &spans->items[i];
        if (wait->weight && wait->charged_to < wait->end) {
            uint64_t to = min_u64(end_of_holds(round->history, waiter, wait), horizon);
            if (to > wait->charged_to)
                ARRAY_PUSH(debts, (struct debt){waiter, wait, wait->charged_to, to});
            wait->charged_to = max_u64(wait->charged_to, to);
        }
        if (wait->end + SECOND < round->blame->charged_to)
            break;
    }
}

static void charge_part(struct round *round, const struct debt *debt, uint64_t time,
                        uint64_t length) {
    struct hold hold;
    if (!find_hold(round->history, debt->waiter, debt->wait, time, &hold))
        return;
    uint64_t *credit = credit_of(round->blame, &debt->wait->awaited);
    uint64_t weight = hold.seen == SEEN_OWNING
                          ? debt->wait->weight
                          : saturated_product(debt->wait->woken_weight, hold.weight);
    uint64_t amount = min_u64(saturated_product(length, weight), *credit);
    *credit -= amount;
    struct charge charge = {{debt->wait->awaited,
                             find_culprit(round->history, &round->blame->stand_ins,
                                          debt->waiter->thread, debt->wait, hold, time),
                             hold.thread, hold.seen},
                            time};
    struct map_entry *place = map_insert(&round->places, hash_bytes(&charge.key, sizeof charge.key),
                                         time / MERGED_WITHIN, NULL);
    if (!place->number) {
        ARRAY_PUSH(&round->charges, charge);
        place->number = round->charges.count;
    }
    round->charges.items[place->number - 1].amount += amount;
}

static void charge_debt(struct round *round, const struct debt *debt, double parts_a_nanosecond) {
    uint64_t left = debt->to - debt->from;
    double wanted = (double)left * (double)debt->wait->weight * parts_a_nanosecond;
    uint64_t parts = min_u64((uint64_t)wanted, left / SHORTEST_PART) + 1;
    for (uint64_t from = debt->from; parts; parts--) {
        uint64_t length = left / parts;
        charge_part(round, debt, from + hash_number(round->blame->draws++) % length, length);
        from += length;
        left -= length;
    }
}

static struct error *write_charge(const struct charge *charge, struct writer *writer) {
    struct event event = {0};
    event_set(&event, COLUMN_KIND, KIND_BLAME);
    event_set(&event, COLUMN_TSTAMP, charge->time);
    event_set(&event, COLUMN_PERIOD, charge->amount);
    event_set(&event, COLUMN_THREAD, charge->key.culprit.thread);
    event_set_id(&event, COLUMN_SPACE, charge->key.awaited.space);
    event_set_id(&event, COLUMN_STACK, charge->key.culprit.stack);
    if (charge->key.culprit.state != BLAME_STATE_COUNT)
        event_set(&event, COLUMN_BLAME_STATE, charge->key.culprit.state);
    event_set(&event, COLUMN_HOLDER, charge->key.holder);
    event_set(&event, COLUMN_HOLDER_SEEN, charge->key.seen);
    awaited_stamp(&charge->key.awaited, &event);
    return charge->amount ? writer_add(writer, &event) : NULL;
}

static int compare_debts(const void *left_item, const void *right_item) {
    const struct debt *left = left_item, *right = right_item;
    return THREE_WAY(left->from, right->from)
               ?: THREE_WAY(left->waiter->thread, right->waiter->thread);
}

static void drop_small_credits(struct map *credits) {
    for (uint64_t least = 1; least && credits->count > CREDITS_LIMIT; least <<= 4) {
        struct map kept = {0};
        for (struct map_entry *entry = NULL; (entry = map_next(credits, entry));)
            if (entry->number >= least)
                map_insert(&kept, entry->key, entry->subkey, NULL)->number = entry->number;
        map_deinit(credits);
        *credits = kept;
    }
}

static void round_deinit(struct round *round) {
    ARRAY_FREE(&round->charges);
    map_deinit(&round->places);
}

struct error *blame_charge(struct blame *blame, const struct history *history, uint64_t horizon,
                           struct writer *writer) {
    CLEANUP(round_deinit) struct round round = {blame, history};
    AUTO_ARRAY debt_list debts = {0};
    for (struct map_entry *entry = NULL; (entry = map_next(&history->threads, entry));) {
        const struct thread_history *waiter = entry->pointer;
        list_debts(&round, waiter, &waiter->off_cpu, horizon, &debts);
        list_debts(&round, waiter, &waiter->calls, horizon, &debts);
    }
    ARRAY_SORT(&debts, compare_debts);
    double owed = 1;
    ARRAY_EACH(debt, &debts)
        owed += (double)(debt->to - debt->from) * (double)debt->wait->weight;
    ARRAY_EACH(debt, &debts)
        charge_debt(&round, debt, PARTS_A_ROUND / owed);
    blame->charged_to = horizon;
    drop_small_credits(&blame->credits);
    ARRAY_EACH(charge, &round.charges)
        TRY(write_charge(charge, writer));
    return NULL;
}
