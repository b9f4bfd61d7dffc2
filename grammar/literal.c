// Numbers and durations.
#include "base/clock.h"
#include "grammar/parsing.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

static const char too_large[] = "this number does not fit in 64 bits";

static const struct {
    const char *name;
    uint64_t nanoseconds;
} units[] = {
    {"ns", 1},           {"us", MICROSECOND}, {"\xc2\xb5s", MICROSECOND},
    {"ms", MILLISECOND}, {"s", SECOND},       {"min", 60 * SECOND},
};

static unsigned digit_value(char character) {
    int letter = tolower((unsigned char)character);
    if (isdigit(letter))
        return (unsigned)(letter - '0');
    return isxdigit(letter) ? (unsigned)(letter - 'a' + 10) : 16;
}

// Steps over the digits. Returns false when they overflow.
static bool read_digits(const char **text, unsigned base, uint64_t *value) {
    for (*value = 0; digit_value(**text) < base; ++*text)
        if (__builtin_mul_overflow(*value, base, value) ||
            __builtin_add_overflow(*value, digit_value(**text), value))
            return false;
    return true;
}

static const char *read_duration(const char *text, uint64_t unit, uint64_t *value) {
    if (!read_digits(&text, 10, value) || __builtin_mul_overflow(*value, unit, value))
        return too_large;
    if (*text++ != '.')
        return NULL;
    // From the last digit to the first, so that every step is exact.
    uint64_t fraction = 0;
    for (size_t place = strspn(text, "0123456789"); place--;) {
        fraction += digit_value(text[place]) * unit;
        if (fraction % 10)
            return "a duration is a whole number of nanoseconds";
        fraction /= 10;
    }
    return __builtin_add_overflow(*value, fraction, value) ? too_large : NULL;
}

static bool is_integer_suffix(const char *text) {
    static const char *const suffixes[] = {"", "u", "l", "ul", "lu", "ll", "ull", "llu"};
    for (size_t i = 0; i < COUNT_OF(suffixes); i++)
        if (!strcasecmp(text, suffixes[i]))
            return true;
    return false;
}

const char *literal_read(const char *text, uint64_t *value) {
    const char *suffix = text + strspn(text, "0123456789.");
    for (size_t i = 0; i < COUNT_OF(units); i++)
        if (!strcasecmp(suffix, units[i].name))
            return read_duration(text, units[i].nanoseconds, value);
    if (strchr(text, '.'))
        return "values are whole numbers; only a duration, such as 1.5s, has a fraction";

    int marker = text[0] == '0' ? tolower((unsigned char)text[1]) : 0;
    unsigned base = marker == 'x' ? 16 : marker == 'b' ? 2 : text[0] == '0' ? 8 : 10;
    const char *digits = base == 16 || base == 2 ? text + 2 : text, *end = digits;
    if (!read_digits(&end, base, value))
        return too_large;
    if (base == 8 && isdigit((unsigned char)*end))
        return "a number that starts with 0 is octal, and has no digit 8 or 9";
    if (end == digits || !is_integer_suffix(end))
        return "this is no number: write decimal, 0x hex, 0b binary, or a duration in ns, us, ms, "
               "s or min";
    return NULL;
}
