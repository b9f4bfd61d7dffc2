// Parses a verb's arguments. Unlike getopt_long it takes no abbreviations, which a later option
// could make ambiguous and so break a script.
#include "times.h"
#include "verb.h"

#include "base/clock.h"
#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

static struct error *find_option(const struct verb *verb, const char *word,
                                 const struct option_spec **found, const char **attached) {
    bool is_long = word[1] == '-';
    size_t length = strcspn(word, "=");
    AUTO_FREE char *name = copy_substring(word + 1 + is_long, length - 1 - is_long);
    struct nearest nearest = {.word = name};
    for (size_t i = 0; (*found = verb_option(verb, i)); i++) {
        if (is_long ? strcmp((*found)->name, name) == 0 : (*found)->letter == word[1]) {
            const char *rest = is_long ? word + length : word + 2;
            *attached = *rest ? rest + is_long : NULL;
            return NULL;
        }
        nearest_offer(&nearest, (*found)->name);
    }
    if (nearest.best && strlen(name) > 1)
        return error_usage("%s has no option %.*s; did you mean --%s?", verb->name, (int)length,
                           word, nearest.best);
    return error_usage("%s has no option %.*s; see `mobj %s --help`, or put -- before an operand "
                       "that starts with a dash",
                       verb->name, (int)length, word, verb->name);
}

// So that `mobj eval -1` is an expression.
static bool looks_like_option(const char *word) {
    if (word[0] != '-')
        return false;
    return isalpha((unsigned char)word[word[1] == '-' ? 2 : 1]);
}

struct error *call_parse(const struct verb *verb, int argc, char **argv, struct call *call) {
    call->operands = allocate((size_t)argc, sizeof *call->operands);
    bool options_ended = false;
    for (int i = 1; i < argc; i++) {
        if (!options_ended && strcmp(argv[i], "--") == 0) {
            options_ended = true;
            continue;
        }
        if (options_ended || !looks_like_option(argv[i])) {
            call->operands[call->operand_count++] = argv[i];
            call->operands_before_dashes += !options_ended;
            options_ended |= verb->operands_end_options;
            continue;
        }
        const struct option_spec *option;
        const char *value = NULL;
        TRY(find_option(verb, argv[i], &option, &value));
        if (value && !option->argument)
            return error_usage("--%s takes no value", option->name);
        if (!value && option->argument && !option->optional) {
            if (++i == argc)
                return error_usage("--%s needs a value: %s", option->name, option->argument);
            value = argv[i];
        }
        ARRAY_PUSH(&call->options, (struct given_option){option->name, value});
    }
    return NULL;
}

void call_deinit(struct call *call) {
    ARRAY_FREE(&call->options);
    free(call->operands);
}

static const struct given_option *last_given(const struct call *call, const char *name) {
    for (size_t i = call->options.count; i-- > 0;)
        if (strcmp(call->options.items[i].name, name) == 0)
            return &call->options.items[i];
    return NULL;
}

bool call_has(const struct call *call, const char *name) {
    return last_given(call, name);
}

const char *call_value(const struct call *call, const char *name) {
    const struct given_option *option = last_given(call, name);
    return option ? option->value : NULL;
}

char *call_list(const struct call *call, const char *name) {
    struct text list = {0};
    ARRAY_EACH(option, &call->options)
        if (strcmp(option->name, name) == 0)
            text_format(&list, "%s%s", list.bytes ? "," : "", option->value);
    return list.bytes;
}

struct error *call_number(const struct call *call, const char *name, uint64_t least, uint64_t most,
                          uint64_t *number) {
    const char *value = call_value(call, name);
    if (value && !(parse_number(value, number) && *number >= least && *number <= most))
        return error_usage("--%s takes a whole number from %" PRIu64 " to %" PRIu64 ", not '%s'",
                           name, least, most, value);
    return NULL;
}

struct error *call_seconds(const struct call *call, const char *name, uint64_t *nanoseconds) {
    const char *value = call_value(call, name);
    if (!value || parse_seconds(value, nanoseconds))
        return NULL;
    return error_usage("--%s takes seconds, such as 2.5 or 250ms, not '%s'", name, value);
}

struct error *choose(const char *what, const char *value, const char *const *choices, int *index) {
    AUTO_TEXT struct text list = {0};
    for (int i = 0; choices[i]; i++) {
        if (strcasecmp(choices[i], value) == 0) {
            *index = i;
            return NULL;
        }
        text_format(&list, "%s%s", i == 0 ? "" : choices[i + 1] ? ", " : " or ", choices[i]);
    }
    return error_usage("%s takes %s, not '%s'", what, text_string(&list), value);
}

struct error *call_choice(const struct call *call, const char *name, const char *const *choices,
                          int *index) {
    const char *value = call_value(call, name);
    AUTO_FREE char *what = format_string("--%s", name);
    return value ? choose(what, value, choices, index) : NULL;
}
