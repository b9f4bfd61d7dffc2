// Growable arrays. A zeroed one is empty; growing moves the items.
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <stdlib.h>

#define ARRAY(type)                                                                                \
    struct {                                                                                       \
        type *items;                                                                               \
        size_t count, capacity;                                                                    \
    }

#define ARRAY_RESERVE(array, wanted)                                                               \
    ((array)->items =                                                                              \
         array_grow((array)->items, &(array)->capacity, (wanted), sizeof *(array)->items))

#define ARRAY_PUSH(array, ...)                                                                     \
    do {                                                                                           \
        __typeof__(*(array)->items) pushed_ = __VA_ARGS__;                                         \
        ARRAY_RESERVE(array, (array)->count + 1);                                                  \
        (array)->items[(array)->count++] = pushed_;                                                \
    } while (0)

// `first` may be NULL when there are none, and C forbids adding even 0 to that.
#define EACH(item, first, count)                                                                   \
    for (__typeof__((first) + 0) item = (first); item && item < (first) + (count); item++)

#define ARRAY_EACH(item, array) EACH(item, (array)->items, (array)->count)

// How many items meet a condition on `item` that holds up to some place, by binary search.
#define COUNT_LEADING(item, first, count, condition)                                               \
    ({                                                                                             \
        size_t low_ = 0, high_ = (count);                                                          \
        while (low_ < high_) {                                                                     \
            size_t middle_ = low_ + (high_ - low_) / 2;                                            \
            __typeof__((first) + 0) item = (first) + middle_;                                      \
            if (condition)                                                                         \
                low_ = middle_ + 1;                                                                \
            else                                                                                   \
                high_ = middle_;                                                                   \
        }                                                                                          \
        low_;                                                                                      \
    })

#define ARRAY_COUNT_LEADING(item, array, condition)                                                \
    COUNT_LEADING(item, (array)->items, (array)->count, condition)

#define ARRAY_SORT(array, compare)                                                                 \
    ((array)->count ? qsort((array)->items, (array)->count, sizeof *(array)->items, compare)       \
                    : (void)0)

#define ARRAY_FREE(array)                                                                          \
    (free((void *)(array)->items), (array)->items = NULL, (array)->count = (array)->capacity = 0)

// A scope guard for any array: `items` is its first member.
#define AUTO_ARRAY AUTO_FREE

static inline void *array_grow(void *items, size_t *capacity, size_t wanted, size_t item_size) {
    if (wanted <= *capacity)
        return items;
    size_t grown = wanted > 2 * *capacity + 4 ? wanted : 2 * *capacity + 4;
    items = reallocate(items, grown, item_size);
    *capacity = grown;
    return items;
}

typedef ARRAY(uint64_t) number_list;
typedef ARRAY(char *) string_list; // owns its strings

static inline void string_list_deinit(string_list *list) {
    ARRAY_EACH(string, list)
        free(*string);
    ARRAY_FREE(list);
}

#define THREE_WAY(left, right) (((left) > (right)) - ((left) < (right)))

// For sorting numbers, or items that start with one.
static inline int compare_numbers(const void *left, const void *right) {
    return THREE_WAY(*(const uint64_t *)left, *(const uint64_t *)right);
}

static inline uint64_t min_u64(uint64_t left, uint64_t right) {
    return left < right ? left : right;
}

static inline uint64_t max_u64(uint64_t left, uint64_t right) {
    return left > right ? left : right;
}

static inline uint64_t distance_u64(uint64_t left, uint64_t right) {
    return left > right ? left - right : right - left;
}

// How many bits it takes to write the value: none for 0.
static inline unsigned bit_width(uint64_t value) {
    return value ? 64 - (unsigned)__builtin_clzll(value) : 0;
}
