// A growing string, and the ways in which numbers and foreign names become text.
#pragma once

#include "base/error.h"

#include <stdbool.h>
#include <stdint.h>

struct text { // a zeroed one is empty
    char *bytes;
    size_t length, capacity;
};

void text_append(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_format(struct text *text, const char *format, ...) PRINTF_LIKE(2, 3);
// Adds a name from a profiled program: control characters, direction overrides and bytes that are
// not UTF-8 become \xNN, so the result is safe on a terminal and valid in JSON.
void text_add_printable(struct text *text, const char *name);
// Adds a word so that a shell reads it back, in quotes only where it needs them.
void text_add_shell_word(struct text *text, const char *word);
const char *text_string(const struct text *text); // never NULL
char *text_take(struct text *text);               // the caller frees it; leaves the text empty
void text_deinit(struct text *text);
#define AUTO_TEXT CLEANUP(text_deinit)

char *printable_copy(const char *name);

// Reads a whole file, or fails when it is larger than `limit` bytes.
MUST_CHECK struct error *text_read_file(struct text *text, const char *path, size_t limit);
MUST_CHECK struct error *text_read_descriptor(struct text *text, int file, const char *path,
                                              size_t limit);

// A whole string as a decimal or 0x number.
bool parse_number(const char *string, uint64_t *number);
bool starts_with(const char *string, const char *prefix);
bool starts_with_any(const char *string, const char *const *prefixes); // the list ends in NULL
#define STARTS_WITH_ANY(string, ...)                                                               \
    starts_with_any(string, (const char *const[]){__VA_ARGS__, NULL})
bool ends_with(const char *string, const char *suffix);
// Whether `word` is in a list such as " read write ", which has a space on both sides of each.
bool is_among(const char *word, const char *list);
const char *file_name_of(const char *path);

// Returned by value, so that a call can be an argument: printf("%s", show_count(n).text).
struct shown {
    char text[32];
};

struct shown show_count(uint64_t count);          // 1,234,567
struct shown show_duration(uint64_t nanoseconds); // 1.23 s, 45.6 ms, 789 ns
struct shown show_bytes(uint64_t bytes);          // 48 KiB, 1.5 GiB

// Keeps, of the names offered, the one nearest to a mistyped word; NULL when none is near.
struct nearest {
    const char *word, *best;
    size_t distance;
};

void nearest_offer(struct nearest *nearest, const char *name);
