// Reads the rate of work that a program prints, by the pattern of --work.
#pragma once

#include "base/error.h"

#include <regex.h>

// An extended regular expression, in which \d is a digit too. Free the result with regfree.
MUST_CHECK struct error *work_pattern_compile(regex_t *pattern, const char *source);
// The first number in the last match: in its first group, where there is one. 0 when there is no
// match, or no positive number in it.
double work_rate_in(const regex_t *pattern, const char *output);
