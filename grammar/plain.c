#include "grammar/plain.h"

#include <string.h>

static const struct {
    const char *fancy, *plain;
} replacements[] = {
    {"\r\r\n", "\n"}, {"\r\n", "\n"},   {"\r", "\n"},     {"\u2028", "\n"}, {"\f", " "},
    {"\v", " "},      {"\x1a", ""}, // DOS's end of file
    {"\ufeff", ""},   {"\u200b", ""},   {"\u00a0", " "},  {"\u2002", " "},  {"\u2003", " "},
    {"\u2007", " "},  {"\u2009", " "},  {"\u202f", " "},  {"\u3000", " "},  {"\u2018", "'"},
    {"\u2019", "'"},  {"\u201c", "\""}, {"\u201d", "\""}, {"\u201e", "\""},
};

// Adds what stands for the character at `at`, and returns the next one.
static const char *add_plain(struct text *plain, const char *at) {
    size_t ordinary = 0;
    while (at[ordinary] == '\n' || (at[ordinary] >= ' ' && at[ordinary] <= '~'))
        ordinary++;
    for (size_t i = 0; !ordinary && i < COUNT_OF(replacements); i++) {
        if (starts_with(at, replacements[i].fancy)) {
            text_add(plain, replacements[i].plain);
            return at + strlen(replacements[i].fancy);
        }
    }
    ordinary += !ordinary;
    text_append(plain, at, ordinary);
    return at + ordinary;
}

bool plain_text(const char *bytes, size_t size, struct text *plain) {
    AUTO_FREE char *string = copy_substring(bytes, size);
    if (strlen(string) != size)
        return false;
    for (const char *at = string; *at;)
        at = add_plain(plain, at);
    return true;
}
