#include "expr/bounds.h"

#include "expr/tokens.h"

enum {
    ENTRIES_SCANNED = 512 // past this many, a lookup's overall range will do
};

static struct range between(uint64_t min, uint64_t max) {
    return (struct range){min, max, .may_be_known = true};
}

#define ANY_VALUE between(0, UINT64_MAX)

static struct range truth(bool may_be_true, bool may_be_false) {
    return between(!may_be_false, may_be_true);
}

static bool is_single(struct range range) {
    return range.min == range.max;
}

static bool is_exactly(struct range range, uint64_t value) {
    return range.may_be_known && range_is_fixed(range) && range.min == value;
}

static bool may_be_true(struct range range) {
    return range.may_be_known && range.max;
}

static bool may_be_false(struct range range) {
    return range.may_be_known && !range.min;
}

struct range range_union(struct range first, struct range second) {
    struct range both = first.may_be_known ? first : second;
    if (first.may_be_known && second.may_be_known)
        both = between(min_u64(first.min, second.min), max_u64(first.max, second.max));
    both.may_be_unknown = first.may_be_unknown || second.may_be_unknown;
    return both;
}

struct range range_of_entries(const struct lookup *lookup, size_t first, size_t last) {
    struct range range = {0};
    for (size_t i = first; i <= last; i++) {
        uint64_t entry = lookup->numbers ? lookup->numbers[i] : lookup->truths[i];
        range = range_union(range, entry == NO_NUMBER ? RANGE_UNKNOWN : range_exactly(entry));
    }
    return range;
}

static struct range look_up(const struct lookup *lookup, struct range index) {
    struct range range = {0};
    if (!index.min || index.max >= lookup->count)
        range = range_of_entries(lookup, 0, 0);
    if (index.min >= lookup->count)
        return range;
    uint64_t last = min_u64(index.max, lookup->count - 1);
    bool few = last - index.min < ENTRIES_SCANNED;
    return range_union(range, few ? range_of_entries(lookup, index.min, last) : lookup->range);
}

// The first of an OP_MEMBER's pairs that does not end below the value; past the last when all do.
static size_t pair_reaching(const struct lookup *pairs, uint64_t value) {
    size_t first = 0;
    for (size_t left = pairs->count / 2; left > 1; left -= left / 2)
        first += pairs->numbers[2 * (first + left / 2) - 1] < value ? left / 2 : 0;
    return first + (pairs->numbers[2 * first + 1] < value);
}

static struct range member(const struct lookup *pairs, struct range value) {
    size_t pair = pair_reaching(pairs, value.min);
    if (2 * pair == pairs->count)
        return range_exactly(0);
    uint64_t low = pairs->numbers[2 * pair], high = pairs->numbers[2 * pair + 1];
    return truth(low <= value.max, value.min < low || value.max > high);
}

// The low bits, in which the range's values may differ.
static uint64_t loose_bits(struct range range) {
    return is_single(range) ? 0 : UINT64_MAX >> __builtin_clzll(range.min ^ range.max);
}

static struct range bitwise(enum op op, struct range a, struct range b) {
    uint64_t sure_a = a.min & ~loose_bits(a), possible_a = a.min | loose_bits(a);
    uint64_t sure_b = b.min & ~loose_bits(b), possible_b = b.min | loose_bits(b);
    if (op == OP_AND)
        return between(sure_a & sure_b, min_u64(possible_a & possible_b, min_u64(a.max, b.max)));
    if (op == OP_OR)
        return between(max_u64(sure_a | sure_b, max_u64(a.min, b.min)), possible_a | possible_b);
    uint64_t loose = loose_bits(a) | loose_bits(b);
    return between((a.min ^ b.min) & ~loose, (a.min ^ b.min) | loose);
}

// Exact results that wrap equally often stay in order.
static struct range wrapped(__uint128_t min, __uint128_t max) {
    return min >> 64 == max >> 64 ? between((uint64_t)min, (uint64_t)max) : ANY_VALUE;
}

static uint64_t shifted_right(uint64_t value, uint64_t count) {
    return count < 64 ? value >> count : 0;
}

static struct range shift_left(struct range a, struct range b) {
    if (b.min >= 64)
        return range_exactly(0);
    return b.max >= 64 ? ANY_VALUE
                       : wrapped((__uint128_t)a.min << b.min, (__uint128_t)a.max << b.max);
}

static struct range divide(enum op op, struct range a, struct range b) {
    if (!b.max)
        return RANGE_UNKNOWN;
    struct range result = between(a.min / b.max, a.max / max_u64(b.min, 1));
    if (op == OP_REMAINDER)
        result = is_single(b) && is_single(result) ? between(a.min % b.max, a.max % b.max)
                                                   : between(0, min_u64(a.max, b.max - 1));
    result.may_be_unknown = !b.min;
    return result;
}

static struct range popcount(struct range a) {
    return between((uint64_t)__builtin_popcountll(a.min & ~loose_bits(a)),
                   (uint64_t)__builtin_popcountll(a.min | loose_bits(a)));
}

static struct range key(struct range a) {
    if (a.min == UINT64_MAX)
        return RANGE_UNKNOWN;
    return (struct range){a.min, min_u64(a.max, UINT64_MAX - 1), true, a.max == UINT64_MAX};
}

// For an operation that is unknown when an operand is: the result where all are known.
static struct range of_known_operands(const struct node *node, struct range a, struct range b) {
    bool may_equal = a.min <= b.max && b.min <= a.max;
    bool may_differ = !is_single(a) || !is_single(b) || a.min != b.min;
    switch (node->op) {
    case OP_KEY:
        return key(a);
    case OP_POPCOUNT:
        return popcount(a);
    case OP_LOOKUP:
    case OP_TEST:
        return look_up(node->lookup, a);
    case OP_MEMBER:
        return member(node->lookup, a);
    case OP_ADD:
        return wrapped((__uint128_t)a.min + b.min, (__uint128_t)a.max + b.max);
    case OP_SUBTRACT:
        return wrapped((__uint128_t)a.min - b.max, (__uint128_t)a.max - b.min);
    case OP_MULTIPLY:
        return wrapped((__uint128_t)a.min * b.min, (__uint128_t)a.max * b.max);
    case OP_DIVIDE:
    case OP_REMAINDER:
        return divide(node->op, a, b);
    case OP_SHIFT_LEFT:
        return shift_left(a, b);
    case OP_SHIFT_RIGHT:
        return between(shifted_right(a.min, b.max), shifted_right(a.max, b.min));
    case OP_EQUAL:
        return truth(may_equal, may_differ);
    case OP_UNEQUAL:
        return truth(may_differ, may_equal);
    case OP_LESS:
        return truth(a.min < b.max, a.max >= b.min);
    case OP_AT_MOST:
        return truth(a.min <= b.max, a.max > b.min);
    case OP_GREATER:
        return truth(a.max > b.min, a.min <= b.max);
    case OP_AT_LEAST:
        return truth(a.max >= b.min, a.min < b.max);
    default:
        return bitwise(node->op, a, b);
    }
}

// `decisive` is the truth that settles the result alone: false for &&, true for ||.
static struct range logical(bool decisive, struct range a, struct range b) {
    if (is_exactly(a, decisive) || is_exactly(b, decisive))
        return range_exactly(decisive);
    struct range result = {.may_be_unknown = a.may_be_unknown || b.may_be_unknown};
    if (decisive ? may_be_true(a) || may_be_true(b) : may_be_true(a) && may_be_true(b))
        result = range_union(result, range_exactly(1));
    if (decisive ? may_be_false(a) && may_be_false(b) : may_be_false(a) || may_be_false(b))
        result = range_union(result, range_exactly(0));
    return result;
}

static struct range choose(const struct range operands[3]) {
    struct range result = {.may_be_unknown = operands[0].may_be_unknown};
    if (may_be_true(operands[0]))
        result = range_union(result, operands[1]);
    return may_be_false(operands[0]) ? range_union(result, operands[2]) : result;
}

struct range range_of(const struct node *node, const struct range operands[3]) {
    struct range a = operands[0], b = operand_count(node->op) > 1 ? operands[1] : range_exactly(0);
    switch (node->op) {
    case OP_CONSTANT:
        return range_exactly(node->value);
    case OP_UNKNOWN:
        return RANGE_UNKNOWN;
    case OP_TOKEN:
        return range_union(tokens[node->value].meaning == MEANS_TRUTH ? between(0, 1) : ANY_VALUE,
                           RANGE_UNKNOWN);
    case OP_COLUMN:
        return range_union(ANY_VALUE, RANGE_UNKNOWN);
    case OP_EXPID:
        return ANY_VALUE;
    case OP_KNOWN:
        return truth(a.may_be_known, a.may_be_unknown);
    case OP_BOTH:
    case OP_EITHER:
        return logical(node->op == OP_EITHER, a, b);
    case OP_CHOOSE:
        return choose(operands);
    default:
        break;
    }
    if (!a.may_be_known || !b.may_be_known)
        return RANGE_UNKNOWN;
    struct range result = of_known_operands(node, a, b);
    result.may_be_unknown |= a.may_be_unknown || b.may_be_unknown;
    return result;
}

static bool keeps_left(enum op op, struct range a, struct range b) {
    switch (op) {
    case OP_KEY:
        return a.max != UINT64_MAX;
    case OP_ADD:
    case OP_SUBTRACT:
    case OP_OR:
    case OP_XOR:
    case OP_SHIFT_LEFT:
    case OP_SHIFT_RIGHT:
    case OP_EITHER:
        return is_exactly(b, 0);
    case OP_MULTIPLY:
    case OP_DIVIDE:
    case OP_BOTH:
        return is_exactly(b, 1);
    case OP_AND:
        return is_exactly(b, b.min) && !((a.min | loose_bits(a)) & ~b.min);
    case OP_UNEQUAL:
        return is_exactly(b, 0) && a.max <= 1;
    case OP_EQUAL:
        return is_exactly(b, 1) && a.max <= 1;
    default:
        return false;
    }
}

int operand_passed_through(const struct node *node, const struct range operands[3]) {
    struct range a = operands[0];
    if (node->op == OP_CHOOSE)
        return a.may_be_unknown ? -1 : a.min ? 1 : !a.max ? 2 : -1;
    if (keeps_left(node->op, a, operands[1]))
        return 0;
    bool is_logical = node->op == OP_BOTH || node->op == OP_EITHER;
    return is_logical && keeps_left(node->op, operands[1], a) ? 1 : -1;
}
