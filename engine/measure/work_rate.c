#include "measure/work_rate.h"

#include "base/text.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PATTERN 500

static char *with_digit_classes(const char *source) {
    struct text plain = {0};
    bool in_brackets = false;
    for (const char *at = source; *at; at++) {
        if (starts_with(at, "\\d")) {
            text_add(&plain, in_brackets ? "0-9" : "[0-9]");
            at++;
            continue;
        }
        in_brackets = *at == '[' || (in_brackets && *at != ']');
        size_t length = *at == '\\' && at[1] && !in_brackets ? 2 : 1;
        text_append(&plain, at, length);
        at += length - 1;
    }
    return text_take(&plain);
}

struct error *work_pattern_compile(regex_t *pattern, const char *source) {
    if (!*source || strlen(source) > LONGEST_PATTERN)
        return error_usage("--work takes a regular expression of 1 to %d bytes, such as "
                           "'([0-9.]+) ops/s'",
                           LONGEST_PATTERN);
    AUTO_FREE char *plain = with_digit_classes(source);
    int code = regcomp(pattern, plain, REG_EXTENDED | REG_NEWLINE);
    if (!code)
        return NULL;
    char cause[128];
    regerror(code, pattern, cause, sizeof cause);
    return error_usage("--work '%s' is no regular expression: %s; write one such as "
                       "'([0-9.]+) ops/s'",
                       source, cause);
}

static bool parts_thousands(const char *at) {
    return *at == ',' && strspn(at + 1, "0123456789") == 3;
}

static double first_number(const char *text, size_t length) {
    AUTO_FREE char *copy = copy_substring(text, length);
    const char *at = copy + strcspn(copy, "0123456789");
    AUTO_TEXT struct text digits = {0};
    text_add(&digits, at > copy && at[-1] == '.' && (at == copy + 1 || at[-2] != '.') ? "." : "");
    for (; *at; at++)
        if (!parts_thousands(at))
            text_append(&digits, *at == ',' ? "." : at, 1);
    double number = strtod(text_string(&digits), NULL);
    return isfinite(number) ? number : 0;
}

double work_rate_in(const regex_t *pattern, const char *output) {
    double rate = 0;
    // Line by line, since regexec measures all that is left of its text at each call.
    AUTO_FREE char *lines = copy_string(output);
    for (char *rest = lines, *line; (line = strsep(&rest, "\r\n"));) {
        regmatch_t parts[2];
        for (int flags = 0; *line && !regexec(pattern, line, COUNT_OF(parts), parts, flags);
             flags = REG_NOTBOL) {
            regmatch_t part = parts[parts[1].rm_so >= 0];
            if (!parts[0].rm_eo) {
                line++;
                continue;
            }
            rate = first_number(line + part.rm_so, (size_t)(part.rm_eo - part.rm_so));
            line += parts[0].rm_eo;
        }
    }
    return rate;
}
