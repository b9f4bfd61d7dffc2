#include "import/csv/fields.h"

#include <ctype.h>
#include <string.h>

#define EXACT_IN_A_DOUBLE (UINT64_C(1) << 53)

static const char not_a_number[] =
    "is not a whole number; write decimal or 0x, or leave the cell empty";
static const char not_a_time[] = "is not a time; write ns, or seconds with a fraction";
static const char too_large[] = "does not fit in 64 bits";
static const char ruined[] = "has lost digits, as a spreadsheet does to long numbers; export the "
                             "original again, or format the column as text before saving";

// Reads digits from `*at` on. False when they overflow.
static inline bool read_digits(const char **at, const char *end, uint64_t *value) {
    const char *safe_end = end - *at > 19 ? *at + 19 : end, *next = *at;
    uint64_t number = 0;
    for (; next < safe_end && (unsigned)(*next - '0') < 10; next++)
        number = number * 10 + (uint64_t)(*next - '0');
    for (; next < end && (unsigned)(*next - '0') < 10; next++)
        if (__builtin_mul_overflow(number, 10, &number) ||
            __builtin_add_overflow(number, *next - '0', &number))
            return false;
    *at = next;
    *value = number;
    return true;
}

static const char *read_hex(const char *at, const char *end, uint64_t *value) {
    uint64_t number = 0;
    bool valid = true;
    for (; at < end; at++) {
        unsigned byte = (unsigned char)*at;
        valid &= (byte - '0' < 10) | ((byte | 0x20) - 'a' < 6);
        if (number >> 60)
            return valid ? too_large : not_a_number;
        number = number << 4 | ((byte & 15) + 9 * (byte >> 6));
    }
    *value = number;
    return valid ? NULL : not_a_number;
}

static bool is_hex(struct csv_cell cell) {
    return cell.length > 2 && cell.bytes[0] == '0' && (cell.bytes[1] | 0x20) == 'x';
}

static bool is_scientific(const char *at, const char *end) {
    bool has_fraction = at < end && (*at == '.' || *at == ',');
    for (at += has_fraction; at < end && isdigit((unsigned char)*at);)
        at++;
    return end - at >= 2 && (*at | 0x20) == 'e' && (at[1] == '+' || at[1] == '-' || has_fraction);
}

// Where semicolons part the cells, the comma is the decimal mark.
static bool is_decimal_mark(char mark, char delimiter) {
    return mark == '.' || (mark == ',' && delimiter == ';');
}

static const char *read_thousands(const char *at, const char *end, uint64_t *value) {
    while (at < end) {
        const char *first = at + 1;
        uint64_t group;
        if (*at++ != ',' || !read_digits(&at, end, &group) || at - first != 3)
            return not_a_number;
        if (__builtin_mul_overflow(*value, 1000, value) ||
            __builtin_add_overflow(*value, group, value))
            return too_large;
    }
    return NULL;
}

static const char *read_number(struct csv_cell cell, char delimiter, uint64_t *value) {
    const char *at = cell.bytes, *end = at + cell.length;
    if (is_hex(cell))
        return read_hex(at + 2, end, value);
    if (!read_digits(&at, end, value))
        return too_large;
    if (at == end)
        return NULL;
    if (at == cell.bytes)
        return not_a_number;
    if (is_scientific(at, end))
        return ruined;
    if (!is_decimal_mark(*at, delimiter))
        return at - cell.bytes <= 3 && *value ? read_thousands(at, end, value) : not_a_number;
    // A data frame writes 42.0 in a column with gaps. Three zeros may be thousands, as in 42.000.
    if (end - at < 2 || end - at > 3 || at[1] != '0' || end[-1] != '0')
        return not_a_number;
    return *value < EXACT_IN_A_DOUBLE ? NULL : ruined;
}

// Reads the likes of e-05, if that is what follows.
static bool read_exponent(const char **at, const char *end, int64_t *exponent) {
    *exponent = 0;
    if (*at == end || (**at | 0x20) != 'e')
        return true;
    ++*at;
    bool is_negative = *at < end && **at == '-';
    *at += *at < end && (is_negative || **at == '+');
    const char *first = *at;
    uint64_t size;
    if (!read_digits(at, end, &size) || *at == first)
        return false;
    *exponent = (is_negative ? -1 : 1) * (int64_t)min_u64(size, INT32_MAX);
    return true;
}

// The first `count` digits of a number that may hold a decimal mark, made up with zeros.
static bool read_leading_digits(const char *at, const char *end, int64_t count, uint64_t *value) {
    for (*value = 0; count > 0; count--) {
        at += at < end && !isdigit((unsigned char)*at);
        if (__builtin_mul_overflow(*value, 10, value) ||
            __builtin_add_overflow(*value, at < end ? *at++ - '0' : 0, value))
            return false;
    }
    return true;
}

const char *csv_read_time(struct csv_cell cell, char delimiter, struct time_cell *time) {
    const char *at = cell.bytes, *end = at + cell.length;
    *time = (struct time_cell){0};
    if (!read_digits(&at, end, &time->value))
        return too_large;
    if (at == end)
        return NULL;
    bool has_mark = is_decimal_mark(*at, delimiter);
    if (!has_mark && !(at > cell.bytes && is_scientific(at, end))) {
        const char *problem = read_number(cell, delimiter, &time->value);
        return problem == not_a_number ? not_a_time : problem;
    }
    int64_t whole_digits = at - cell.bytes, fraction_digits = 0, exponent;
    for (at += has_mark; at < end && isdigit((unsigned char)*at); at++)
        fraction_digits++;
    const char *digits_end = at;
    if (!read_exponent(&at, end, &exponent) || at != end || !(whole_digits + fraction_digits))
        return not_a_time;
    if (exponent > fraction_digits)
        return ruined;
    // 1.25E+01 is 12.5, and so seconds; 1.25E+02 is the whole number 125.
    time->has_fraction = exponent < fraction_digits || at == digits_end;
    int64_t kept = whole_digits + exponent + (time->has_fraction ? 9 : 0);
    return read_leading_digits(cell.bytes, digits_end, kept, &time->value)
               ? NULL
               : "is too many seconds; a time with a fraction is in seconds, and one without in ns";
}

struct word {
    const char *text;
    uint64_t value;
};

static bool read_word(const struct word *words, struct csv_cell cell, uint64_t *value) {
    for (; words->text; words++)
        if ((cell.bytes[0] | 0x20) == (words->text[0] | 0x20) && csv_cell_is(cell, words->text)) {
            *value = words->value;
            return true;
        }
    return false;
}

static const char *read_choice(const struct field_spec *spec, struct csv_cell cell, char delimiter,
                               uint64_t *value) {
    if (!read_number(cell, delimiter, value))
        return *value < spec->choice_count ? NULL : "is not one of this token's constants";
    for (*value = 0; *value < spec->choice_count; ++*value)
        if (csv_cell_is(cell, spec->choices[*value].constant) ||
            csv_cell_is(cell, spec->choices[*value].label))
            return NULL;
    return "is not one of this token's constants; rename the column to have it skipped";
}

const char *csv_read_cell(const struct field_spec *spec, struct csv_cell cell, char delimiter,
                          uint64_t *value) {
    static const struct word truths[] = {{"0", 0},   {"1", 1},   {"false", 0}, {"true", 1},
                                         {"0.0", 0}, {"1.0", 1}, {0}};
    static const struct word operations[] = {{"load", ACCESS_LOAD},
                                             {"store", ACCESS_STORE},
                                             {"atomic", ACCESS_LOAD | ACCESS_STORE | ACCESS_ATOMIC},
                                             {"load+store", ACCESS_LOAD | ACCESS_STORE},
                                             {"read", ACCESS_LOAD},
                                             {"write", ACCESS_STORE},
                                             {0}};
    switch (spec->form) {
    case FORM_TRUTH:
        return read_word(truths, cell, value) ? NULL : "is not 0 or 1";
    case FORM_OPERATION:
        return read_word(operations, cell, value) ? NULL : "is not load, store or atomic";
    case FORM_CHOICE:
        return read_choice(spec, cell, delimiter, value);
    default:
        return read_number(cell, delimiter, value);
    }
}
