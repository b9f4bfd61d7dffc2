#include "expr/pattern.h"

#include "base/array.h"
#include "base/text.h"

#include <ctype.h>
#include <regex.h>
#include <string.h>

enum {
    // The matcher keeps a state of some KiB for each byte that it may have seen, until it is freed.
    BYTES_BETWEEN_RESETS = 8192,
    NAME_BYTES_MATCHED = 1 << 16,
};

struct pattern {
    struct text text; // without anchors
    regex_t compiled;
    bool is_compiled;
    size_t bytes_seen;
};

struct survey { // one pass over the text, to refuse what is costly to compile
    const char *at;
    struct text *kept;
    const char *problem;
};

struct piece {
    size_t size; // with repeats written out
    bool may_be_empty;
};

static const char too_large[] =
    "with its repeats written out it passes the limit of 1024 characters";

static void keep(struct survey *survey, size_t length) {
    text_append(survey->kept, survey->at, length);
    survey->at += length;
}

static size_t bracket_length(const char *bracket) {
    const char *at = bracket + 1;
    at += *at == '^';
    at += *at == ']';
    for (; *at && *at != ']'; at++) {
        const char *close = *at == '[' && at[1] && strchr(":.=", at[1])
                                ? strstr(at + 2, (char[]){at[1], ']', 0})
                                : NULL;
        at = close ? close + 1 : at;
    }
    return (size_t)(at - bracket) + (*at == ']');
}

static struct piece survey_choices(struct survey *survey, size_t depth);

static struct piece survey_atom(struct survey *survey, size_t depth) {
    char first = survey->at[0], second = survey->at[1];
    if (first == '(' && depth < PATTERN_NESTING_LIMIT) {
        keep(survey, 1);
        struct piece group = survey_choices(survey, depth + 1);
        keep(survey, *survey->at == ')');
        return (struct piece){group.size + 2, group.may_be_empty};
    }
    if (first == '(')
        survey->problem = "its groups are nested past the limit of 32";
    else if (first == '^' || first == '$')
        survey->problem = "the whole name must match anyway, so drop the ^ or $ inside it";
    else if (first == '\\' && second && strchr("123456789bB<>`'", second))
        survey->problem = "back-references and word boundaries are not supported";
    else if (strchr("*+?", first))
        survey->problem = "it repeats nothing; write .* for any text";
    else
        keep(survey, first == '[' ? bracket_length(survey->at) : first == '\\' && second ? 2 : 1);
    return (struct piece){.size = 1};
}

// Reads *, +, ? or {m,n}. A repeat without end is written out as its least count and one more.
static size_t read_repeat(const char *text, size_t *least, size_t *copies) {
    *least = *text == '+';
    *copies = *least + 1;
    if (*text != '{')
        return 1;
    char *end = (char *)text + 1;
    *copies = *least =
        isdigit((unsigned char)*end) ? min_u64(strtoul(end, &end, 10), UINT16_MAX) : 0;
    if (*end == ',')
        *copies = isdigit((unsigned char)*++end) ? min_u64(strtoul(end, &end, 10), UINT16_MAX)
                                                 : *least + 1;
    return *end == '}' ? (size_t)(end + 1 - text) : 0;
}

static struct piece survey_repeats(struct survey *survey, struct piece piece) {
    while (!survey->problem && *survey->at && strchr("*+?{", *survey->at)) {
        size_t least, copies, length = read_repeat(survey->at, &least, &copies);
        if (!length)
            survey->problem = "a repeat is written {m}, {m,} or {m,n}";
        else if (piece.may_be_empty)
            survey->problem = "it repeats a part that may be empty; drop one of the repeats";
        piece = (struct piece){piece.size * max_u64(copies, 1) + 1, !least};
        if (piece.size > PATTERN_SIZE_LIMIT)
            survey->problem = too_large;
        keep(survey, length);
    }
    return piece;
}

static struct piece survey_sequence(struct survey *survey, size_t depth) {
    struct piece sequence = {.may_be_empty = true};
    survey->at += !depth && *survey->at == '^';
    while (!survey->problem && *survey->at && *survey->at != '|' &&
           !(depth && *survey->at == ')')) {
        if (!depth && *survey->at == '$' && (!survey->at[1] || survey->at[1] == '|')) {
            survey->at++;
            break;
        }
        struct piece piece = survey_repeats(survey, survey_atom(survey, depth));
        sequence.size += piece.size;
        sequence.may_be_empty &= piece.may_be_empty;
    }
    return sequence;
}

static struct piece survey_choices(struct survey *survey, size_t depth) {
    struct piece choices = survey_sequence(survey, depth);
    while (!survey->problem && *survey->at == '|') {
        keep(survey, 1);
        struct piece choice = survey_sequence(survey, depth);
        choices.size += choice.size + 1;
        choices.may_be_empty |= choice.may_be_empty;
    }
    return choices;
}

static int compile(struct pattern *pattern) {
    if (pattern->is_compiled)
        regfree(&pattern->compiled);
    int code = regcomp(&pattern->compiled, text_string(&pattern->text), REG_EXTENDED | REG_NOSUB);
    pattern->is_compiled = !code;
    pattern->bytes_seen = 0;
    return code;
}

struct error *pattern_create(const char *text, struct pattern **out) {
    if (strlen(text) > PATTERN_SIZE_LIMIT)
        return error_usage("the regular expression is longer than the limit of %d bytes",
                           PATTERN_SIZE_LIMIT);
    CLEANUP(pattern_cleanup) struct pattern *pattern = NEW(struct pattern);
    struct survey survey = {.at = text, .kept = &pattern->text};
    if (survey_choices(&survey, 0).size > PATTERN_SIZE_LIMIT && !survey.problem)
        survey.problem = too_large;
    if (survey.problem)
        return error_usage("bad regular expression: %s", survey.problem);
    int code = compile(pattern);
    if (code) {
        char reason[128];
        regerror(code, &pattern->compiled, reason, sizeof reason);
        return error_usage("bad regular expression: %s", reason);
    }
    *out = TAKE(pattern);
    return NULL;
}

bool pattern_matches(struct pattern *pattern, const char *name) {
    size_t length = strlen(name);
    if (length > NAME_BYTES_MATCHED)
        return false;
    if (pattern->bytes_seen > BYTES_BETWEEN_RESETS && compile(pattern))
        out_of_memory();
    pattern->bytes_seen += length;
    // The longest match at the start; anchors in the pattern would make compiling exponential.
    regoff_t matched = re_match(&pattern->compiled, name, (regoff_t)length, 0, NULL);
    if (matched < -1)
        out_of_memory();
    return matched == (regoff_t)length;
}

void pattern_destroy(struct pattern *pattern) {
    if (!pattern)
        return;
    if (pattern->is_compiled)
        regfree(&pattern->compiled);
    text_deinit(&pattern->text);
    free(pattern);
}
