#include "base/templates.h"

#include "base/text.h"

#include <ctype.h>
#include <string.h>

enum {
    LONGEST_LIST = 40,
    DEEPEST_KEPT = 3,
};

// The length of the argument list that starts at `at`, brackets included, or 0.
static size_t list_length(const char *text, const char *at) {
    static const char operator[] = "operator";
    size_t before = (size_t)(at - text), word = strlen(operator);
    if (*at != '<' || !before || !(isalnum((unsigned char)at[-1]) || strchr("_:", at[-1])) ||
        (before >= word && starts_with(at - word, operator)))
        return 0;
    for (size_t length = 0, depth = 0; at[length]; length++) {
        depth += at[length] == '<';
        if (at[length] == '>' && at[length - 1] != '-' && !--depth)
            return length + 1;
    }
    return strlen(at); // cut off
}

static void add_levels(struct text *out, const char *list, size_t length, size_t levels) {
    for (size_t i = 0, depth = 0; i < length; i++) {
        depth -= list[i] == '>' && list[i - 1] != '-';
        if (depth <= levels)
            text_append(out, &list[i], 1);
        if (list[i] == '<' && depth++ == levels)
            text_add(out, "...");
    }
}

static void add_abridged(struct text *out, const char *list, size_t length) {
    if (length <= LONGEST_LIST || list[length - 1] != '>') {
        text_append(out, list, length);
        return;
    }
    for (size_t start = out->length, levels = DEEPEST_KEPT;; levels--) {
        add_levels(out, list, length, levels);
        if (!levels || out->length - start <= LONGEST_LIST)
            return;
        out->length = start;
    }
}

char *abridge_templates(const char *text) {
    struct text out = {0};
    for (const char *at = text; *at;) {
        size_t length = list_length(text, at) ?: 1;
        add_abridged(&out, at, length);
        at += length;
    }
    return text_take(&out);
}

char *strip_templates(const char *text) {
    struct text out = {0};
    for (const char *at = text; *at;) {
        size_t length = list_length(text, at);
        if (!length && !strchr("<>", *at))
            text_append(&out, at, 1);
        at += length ?: 1;
    }
    return text_take(&out);
}
