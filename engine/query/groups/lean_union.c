#include "query/groups/lean_union.h"

#include "base/row_lists.h"

enum {
    TASK_SLOTS = 1 << 15,
    SLOTS_AT_ONCE = 256,
    VISITED_WORDS = 2048,
};

void lean_union_deinit(struct lean_union *all) {
    key_index_deinit(&all->pages);
    ARRAY_FREE(&all->firsts);
    ARRAY_FREE(&all->copies);
}

void lean_union_include(struct lean_union *all, const struct lean_table *table) {
    if (!all->layout) {
        *all = (struct lean_union){table->layout, table->paging.page_bits};
        ARRAY_PUSH(&all->firsts, {0});
        ARRAY_PUSH(&all->copies, {0});
    }
    for (size_t own = 1; own <= table->pages.count; own++) {
        size_t number = key_index_add(&all->pages, table->pages.keys[own]);
        if (number == all->firsts.count) {
            ARRAY_PUSH(&all->firsts, {lean_table_page(table, own)});
            continue;
        }
        ARRAY_PUSH(&all->copies, {lean_table_page(table, own), all->firsts.items[number].next});
        all->firsts.items[number].next = all->copies.count - 1;
    }
}

static size_t pages_a_task(const struct lean_union *all) {
    return TASK_SLOTS >> all->page_bits;
}

size_t lean_union_tasks(const struct lean_union *all) {
    return (all->pages.count + pages_a_task(all) - 1) / pages_a_task(all);
}

#define EACH_PAGE_OF_TASK(number, all, task)                                                       \
    for (size_t number = (task)*pages_a_task(all) + 1;                                             \
         number <= min_u64(((task) + 1) * pages_a_task(all), (all)->pages.count); number++)

ALWAYS_INLINE uint64_t join_slots(struct lean_word word, uint64_t *restrict slots,
                                  const uint64_t *more, size_t stride, size_t count) {
    uint64_t any = 0;
    for (size_t i = 0; i < count; i++)
        any |= slots[i * stride] = lean_join(word, slots[i * stride], more[i * stride]);
    return any;
}

// Returns whether a sum is now full.
VECTORIZED static bool join_page(struct lean_word word, uint64_t *restrict slots,
                                 const uint64_t *more, size_t stride, size_t count) {
    return word.guards &
           (stride == 1 && !word.is_maximum ? join_slots(word, slots, more, 1, count)
                                            : join_slots(word, slots, more, stride, count));
}

static struct error *merge_copy(const struct lean_union *all, size_t number, const uint64_t *copy,
                                struct overflow overflow) {
    const struct lean_layout *layout = all->layout;
    size_t count = (size_t)1 << all->page_bits;
    for (size_t word = 0; word < layout->word_count; word++) {
        uint64_t *slot = all->firsts.items[number].slots + word;
        if (!join_page(layout->words[word], slot, copy + word, layout->stride, count))
            continue;
        for (size_t at = 0; at < count; at++) {
            if (!(slot[at * layout->stride] & layout->words[word].guards))
                continue;
            TRY(overflow_word(overflow, layout, all->pages.keys[number] << all->page_bits | at,
                              word, slot[at * layout->stride]));
            slot[at * layout->stride] = 0;
        }
    }
    return NULL;
}

VECTORIZED static size_t count_used(const struct lean_layout *layout, const uint64_t *slots,
                                    size_t count) {
    size_t used = 0;
    if (layout->stride == 1)
        for (size_t i = 0; i < count; i++)
            used += slots[i] != 0;
    else
        for (size_t i = 0; i < count; i++)
            used += lean_is_used(layout, slots + i * layout->stride);
    return used;
}

struct error *lean_union_merge(const struct lean_union *all, size_t task, struct overflow overflow,
                               uint64_t *used) {
    *used = 0;
    EACH_PAGE_OF_TASK(number, all, task) {
        const struct lean_copy *first = &all->firsts.items[number];
        for (size_t at = first->next; at; at = all->copies.items[at].next)
            TRY(merge_copy(all, number, all->copies.items[at].slots, overflow));
        *used += count_used(all->layout, first->slots, (size_t)1 << all->page_bits);
    }
    return NULL;
}

bool lean_union_take(const struct lean_union *all, uint64_t *tuple) {
    size_t number = key_index_find(&all->pages, tuple[0] >> all->page_bits);
    if (!number)
        return false;
    const struct lean_layout *layout = all->layout;
    uint64_t at = tuple[0] & ((UINT64_C(1) << all->page_bits) - 1), more[TUPLE_WORDS_LIMIT];
    uint64_t *slot = all->firsts.items[number].slots + at * layout->stride;
    if (!lean_is_used(layout, slot))
        return false;
    lean_unpack(layout, tuple[0], slot, more);
    tuple_merge(layout->shape, tuple, (struct tuples){.rows = more}, 0);
    memset(slot, 0, layout->word_count * sizeof *slot);
    return true;
}

// Marks the slots that are in use, and that have at least `least` in the field.
VECTORIZED static void mark_wanted(const struct lean_layout *layout, const uint64_t *slots,
                                   size_t count, struct lean_field field, uint64_t least,
                                   uint64_t *restrict marks) {
    uint64_t shift = field.shift, mask = field.bits ? UINT64_MAX >> (64 - field.bits) : 0;
    if (layout->stride == 1)
        for (size_t i = 0; i < count; i++)
            marks[i] = slots[i] & -(uint64_t)((slots[i] >> shift & mask) >= least);
    else
        for (size_t i = 0; i < count; i++, slots += layout->stride)
            marks[i] = (slots[field.word] >> shift & mask) >= least && lean_is_used(layout, slots);
}

struct error *lean_union_visit(const struct lean_union *all, size_t task,
                               const struct tuple_visitor *visitor, unsigned worker) {
    const struct lean_layout *layout = all->layout;
    size_t words = tuple_words(layout->shape), page_slots = (size_t)1 << all->page_bits, held = 0;
    size_t step = min_u64(page_slots, SLOTS_AT_ONCE);
    uint64_t tuples[VISITED_WORDS], marks[SLOTS_AT_ONCE];
    uint16_t rows[SLOTS_AT_ONCE];
    EACH_PAGE_OF_TASK(number, all, task) {
        const uint64_t *slots = all->firsts.items[number].slots;
        for (size_t first = 0; first < page_slots; first += step) {
            mark_wanted(layout, slots + first * layout->stride, step,
                        layout->fields[visitor->screened_word],
                        visitor->screened_word ? visitor->least(visitor->context, worker) : 0,
                        marks);
            size_t wanted = rows_of_values(marks, step, first, rows);
            EACH(at, rows, wanted) {
                lean_unpack(layout, all->pages.keys[number] << all->page_bits | *at,
                            slots + *at * layout->stride, tuples + held++ * words);
                if ((held + 1) * words <= VISITED_WORDS)
                    continue;
                TRY(visitor->visit(visitor->context, worker, tuples, held));
                held = 0;
            }
        }
    }
    return visitor->visit(visitor->context, worker, tuples, held);
}
