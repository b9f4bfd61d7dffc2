#include "times.h"

#include "base/array.h"
#include "base/clock.h"
#include "base/text.h"

#include <stdlib.h>
#include <string.h>

bool parse_seconds(const char *value, uint64_t *nanoseconds) {
    static const struct {
        const char *suffix;
        uint64_t nanoseconds;
    } units[] = {{"", SECOND}, {"s", SECOND},      {"ms", MILLISECOND},  {"us", MICROSECOND},
                 {"ns", 1},    {"m", 60 * SECOND}, {"min", 60 * SECOND}, {"h", 3600 * SECOND}};
    char *suffix;
    double number = strtod(value, &suffix);
    bool plain = suffix > value && suffix == value + strspn(value, "0123456789.");
    for (size_t i = 0; plain && i < COUNT_OF(units); i++) {
        double scaled = number * (double)units[i].nanoseconds + 0.5;
        if (strcmp(suffix, units[i].suffix) == 0 && scaled < 1e18) {
            *nanoseconds = (uint64_t)scaled;
            return true;
        }
    }
    return false;
}

bool parse_time_range(const char *range, struct clip *clip) {
    const char *dots = strstr(range, "..");
    if (!dots)
        return false;
    AUTO_FREE char *from = copy_substring(range, (size_t)(dots - range));
    const char *to = dots + strlen("..");
    *clip = (struct clip){0, INT64_MAX};
    return (!*from || parse_seconds(from, &clip->from)) && (!*to || parse_seconds(to, &clip->to));
}
