#include "grammar/plain.h"

#include <iconv.h>
#include <stdlib.h>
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

static bool convert(const char *encoding, const char *bytes, size_t size, struct text *utf8) {
    iconv_t converter = iconv_open("UTF-8", encoding);
    if ((intptr_t)converter == -1)
        return false;
    size_t room = 3 * size;
    AUTO_FREE char *converted = allocate(room + 1, 1);
    char *from = (char *)bytes, *to = converted;
    bool done = iconv(converter, &from, &size, &to, &room) != (size_t)-1;
    iconv_close(converter);
    if (done)
        text_append(utf8, converted, (size_t)(to - converted));
    return done;
}

static const char *wide_encoding(const char *bytes, size_t size) {
    if (size < 2)
        return NULL;
    if (!memcmp(bytes, "\xff\xfe", 2) || (bytes[0] && !bytes[1]))
        return "UTF-16LE";
    return !memcmp(bytes, "\xfe\xff", 2) || (!bytes[0] && bytes[1]) ? "UTF-16BE" : NULL;
}

static bool is_ascii(const char *bytes, size_t size) {
    while (size && !(bytes[size - 1] & 0x80))
        size--;
    return !size;
}

static bool decode(const char *bytes, size_t size, struct text *utf8) {
    const char *wide = wide_encoding(bytes, size);
    if (wide)
        return convert(wide, bytes, size, utf8);
    if (is_ascii(bytes, size) ||
        !(convert("UTF-8", bytes, size, utf8) || convert("WINDOWS-1252", bytes, size, utf8)))
        text_append(utf8, bytes, size);
    return true;
}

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
    AUTO_TEXT struct text utf8 = {0};
    if (!decode(bytes, size, &utf8) || strlen(text_string(&utf8)) != utf8.length)
        return false;
    for (const char *at = text_string(&utf8); *at;)
        at = add_plain(plain, at);
    return true;
}
