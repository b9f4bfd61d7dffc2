// POSIX extended regular expressions that match whole names, kept within limits under which the C
// library's matcher takes little time and memory. Not for two threads at once.
#pragma once

#include "base/error.h"

#include <stdbool.h>

enum {
    PATTERN_SIZE_LIMIT = 1024, // bytes, and again with its repeats written out
    PATTERN_NESTING_LIMIT = 32,
};

struct pattern;

MUST_CHECK struct error *pattern_create(const char *text, struct pattern **out);
bool pattern_matches(struct pattern *pattern, const char *name);
void pattern_destroy(struct pattern *pattern);
DEFINE_CLEANUP(pattern)
