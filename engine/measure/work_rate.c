#include "measure/work_rate.h"

#include "base/text.h"
#include "expr/pattern.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define LONGEST_PATTERN 500
#define MOST_ANCHORS 4 // the time to compile grows exponentially with them
#define EXAMPLE "'([0-9.]+) ops/s'"

struct rewriting {
    struct text plain;      // with \d written out
    struct text unanchored; // the same, with an empty group for each anchor
    unsigned anchors;
};

static void rewriting_deinit(struct rewriting *rewriting) {
    text_deinit(&rewriting->plain);
    text_deinit(&rewriting->unanchored);
}

// Of what must be read as one: an escape, the start of brackets, or a class such as [:alpha:].
static size_t piece_length(const char *at, bool in_brackets) {
    if (*at == '\\' && at[1] && (!in_brackets || at[1] == 'd'))
        return 2;
    if (*at != '[')
        return 1;
    if (!in_brackets)
        return starts_with(at, "[^]") ? 3 : at[1] == ']' ? 2 : 1;
    const char *close =
        at[1] && strchr(":.=", at[1]) ? strstr(at + 2, (char[]){at[1], ']', 0}) : NULL;
    return close ? (size_t)(close + 2 - at) : 1;
}

static void rewrite(const char *at, struct rewriting *out) {
    for (bool in_brackets = false; *at;) {
        AUTO_FREE char *piece = copy_substring(at, piece_length(at, in_brackets));
        const char *plain = strcmp(piece, "\\d") != 0 ? piece : in_brackets ? "0-9" : "[0-9]";
        bool is_anchor = !in_brackets &&
                         STARTS_WITH_ANY(piece, "^", "$", "\\b", "\\B", "\\<", "\\>", "\\`", "\\'");
        text_add(&out->plain, plain);
        text_add(&out->unanchored, is_anchor ? "()" : plain);
        out->anchors += is_anchor;
        in_brackets = *at == '[' || (in_brackets && *at != ']');
        at += strlen(piece);
    }
}

struct error *work_pattern_compile(regex_t *pattern, const char *source) {
    if (!*source || strlen(source) > LONGEST_PATTERN)
        return error_usage("--work takes a regular expression of 1 to %d bytes, such as " EXAMPLE,
                           LONGEST_PATTERN);
    CLEANUP(rewriting_deinit) struct rewriting rewriting = {0};
    rewrite(source, &rewriting);
    if (rewriting.anchors > MOST_ANCHORS)
        return error_usage("--work '%s' has over %d anchors and word boundaries; drop some", source,
                           MOST_ANCHORS);
    // A pattern for names refuses what would take the C library all time or memory.
    CLEANUP(pattern_cleanup) struct pattern *for_names = NULL;
    CLEANUP(error_cleanup)
    struct error *refusal = pattern_create(text_string(&rewriting.unanchored), &for_names);
    if (refusal || regcomp(pattern, text_string(&rewriting.plain), REG_EXTENDED | REG_NEWLINE))
        return error_usage("--work '%s': %s; write one such as " EXAMPLE, source,
                           refusal ? refusal->message : "bad regular expression");
    return NULL;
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
