#include "grammar/syntax.h"

#include <ctype.h>
#include <string.h>
#include <strings.h>

void syntax_deinit(struct syntax *syntax) {
    ARRAY_FREE(&syntax->nodes);
}

void definition_deinit(struct definition *definition) {
    syntax_deinit(&definition->syntax);
}

bool is_name(const char *text) {
    static const char *const keywords[] = {"and",  "or",      "not",  "in",
                                           "some", "ordered", "true", "false"};
    for (size_t i = 0; i < COUNT_OF(keywords); i++)
        if (!strcasecmp(text, keywords[i]))
            return false;
    for (const char *at = text; *at; at++)
        if (!isascii(*at) || !(isalnum((unsigned char)*at) || *at == '_'))
            return false;
    return *text && !isdigit((unsigned char)*text);
}
