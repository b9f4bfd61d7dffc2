#include "base/text.h"

#include "base/array.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <string.h>
#include <unistd.h>

void text_append(struct text *text, const char *bytes, size_t length) {
    text->bytes = array_grow(text->bytes, &text->capacity, text->length + length + 1, 1);
    if (length)
        memcpy(text->bytes + text->length, bytes, length);
    text->length += length;
    text->bytes[text->length] = '\0';
}

void text_add(struct text *text, const char *string) {
    text_append(text, string, strlen(string));
}

void text_format(struct text *text, const char *format, ...) {
    AUTO_FREE char *string = FORMATTED(format);
    text_add(text, string);
}

static bool moves_or_hides_text(uint32_t code) {
    return code < 0xa0 || (code >= 0x2028 && code <= 0x202e) || (code >= 0x2066 && code <= 0x2069);
}

// The length of the printable character at `bytes`, or 0.
static size_t printable_length(const unsigned char *bytes) {
    static const uint32_t shortest[] = {0, 0, 0x80, 0x800, 0x10000};
    if (bytes[0] < 0x80)
        return bytes[0] >= ' ' && bytes[0] != 0x7f;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fu >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3f);
    }
    bool valid = code >= shortest[length] && code <= 0x10ffff && (code < 0xd800 || code > 0xdfff);
    return valid && !moves_or_hides_text(code) ? length : 0;
}

void text_add_printable(struct text *text, const char *name) {
    while (*name) {
        size_t run = 0;
        for (size_t length; (length = printable_length((const unsigned char *)name + run));)
            run += length;
        text_append(text, name, run);
        name += run;
        if (*name)
            text_format(text, "\\x%02x", (unsigned char)*name++);
    }
}

void text_add_shell_word(struct text *text, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=/.,:@%";
    if (*word && !word[strspn(word, plain)]) {
        text_add(text, word);
        return;
    }
    text_add(text, "'");
    for (; *word; word++)
        text_append(text, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    text_add(text, "'");
}

const char *text_string(const struct text *text) {
    return text->bytes ? text->bytes : "";
}

char *text_take(struct text *text) {
    char *string = text->bytes ? text->bytes : copy_string("");
    *text = (struct text){0};
    return string;
}

void text_deinit(struct text *text) {
    free(text->bytes);
    *text = (struct text){0};
}

char *printable_copy(const char *name) {
    struct text text = {0};
    text_add_printable(&text, name);
    return text_take(&text);
}

struct error *text_read_file(struct text *text, const char *path, size_t limit) {
    AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC | O_NOCTTY);
    if (file < 0)
        return error_errno("cannot open %s", path);
    return text_read_descriptor(text, file, path, limit);
}

struct error *text_read_descriptor(struct text *text, int file, const char *path, size_t limit) {
    for (size_t total = 0;;) {
        char block[16384];
        ssize_t got = read(file, block, sizeof block);
        if (got < 0 && errno == EINTR)
            continue;
        if (got < 0)
            return error_errno("cannot read %s", path);
        total += (size_t)got;
        if (total > limit)
            return error_new("%s is larger than the limit of %s", path, show_bytes(limit).text);
        text_append(text, block, (size_t)got);
        if (got == 0)
            return NULL;
    }
}

bool parse_number(const char *string, uint64_t *number) {
    bool hex = string[0] == '0' && (string[1] == 'x' || string[1] == 'X');
    const char *digits = hex ? string + 2 : string;
    if (!*digits || digits[strspn(digits, hex ? "0123456789abcdefABCDEF" : "0123456789")])
        return false;
    errno = 0;
    *number = strtoull(digits, NULL, hex ? 16 : 10);
    return errno == 0;
}

bool starts_with(const char *string, const char *prefix) {
    return strncmp(string, prefix, strlen(prefix)) == 0;
}

bool starts_with_any(const char *string, const char *const *prefixes) {
    while (*prefixes && !starts_with(string, *prefixes))
        prefixes++;
    return *prefixes;
}

bool ends_with(const char *string, const char *suffix) {
    size_t length = strlen(string), suffix_length = strlen(suffix);
    return length >= suffix_length && strcmp(string + length - suffix_length, suffix) == 0;
}

bool is_among(const char *word, const char *list) {
    size_t length = strlen(word);
    for (const char *at = list; length && *at && (at = strstr(at + 1, word));)
        if (at[-1] == ' ' && at[length] == ' ')
            return true;
    return false;
}

const char *file_name_of(const char *path) {
    const char *slash = strrchr(path, '/');
    return slash ? slash + 1 : path;
}

struct shown show_count(uint64_t count) {
    struct shown shown = {0};
    char digits[24];
    int length = snprintf(digits, sizeof digits, "%" PRIu64, count);
    for (int i = 0, out = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0)
            shown.text[out++] = ',';
        shown.text[out++] = digits[i];
    }
    return shown;
}

struct shown show_duration(uint64_t nanoseconds) {
    static const char *const units[] = {"ns", "us", "ms", "s"};
    double value = (double)nanoseconds;
    size_t unit = 0;
    for (; value >= 999.5 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1000;
    struct shown shown;
    int decimals = unit == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", decimals, value, units[unit]);
    return shown;
}

struct shown show_bytes(uint64_t bytes) {
    static const char *const units[] = {"bytes", "KiB", "MiB", "GiB", "TiB"};
    double value = (double)bytes;
    size_t unit = 0;
    for (; value >= 1024 && unit + 1 < COUNT_OF(units); unit++)
        value /= 1024;
    struct shown shown;
    bool whole = bytes % (1ull << 10 * unit) == 0;
    snprintf(shown.text, sizeof shown.text, "%.*f %s", whole ? 0 : 1, value, units[unit]);
    return shown;
}

enum {
    LONGEST_COMPARED = 64
};

// Insertions, deletions, changes and swaps of neighbours, ignoring case.
static size_t edit_distance(const char *left, const char *right) {
    size_t rows = strlen(left), columns = strlen(right);
    if (rows >= LONGEST_COMPARED || columns >= LONGEST_COMPARED)
        return SIZE_MAX;
    uint8_t cost[LONGEST_COMPARED][LONGEST_COMPARED];
#define SAME(i, j) (tolower((unsigned char)left[i]) == tolower((unsigned char)right[j]))
    for (size_t i = 0; i <= rows; i++)
        for (size_t j = 0; j <= columns; j++) {
            size_t best = i + j;
            if (i && j)
                best = min_u64(min_u64(cost[i - 1][j], cost[i][j - 1]) + 1,
                               cost[i - 1][j - 1] + !SAME(i - 1, j - 1));
            if (i > 1 && j > 1 && SAME(i - 1, j - 2) && SAME(i - 2, j - 1))
                best = min_u64(best, cost[i - 2][j - 2] + 1u);
            cost[i][j] = (uint8_t)best;
        }
#undef SAME
    return cost[rows][columns];
}

void nearest_offer(struct nearest *nearest, const char *name) {
    size_t distance = edit_distance(nearest->word, name);
    if (distance <= 1 + strlen(nearest->word) / 2 &&
        (!nearest->best || distance < nearest->distance)) {
        nearest->best = name;
        nearest->distance = distance;
    }
}
