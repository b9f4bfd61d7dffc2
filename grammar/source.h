// A piece of text that is being parsed, and messages that point into it.
#pragma once

#include "base/error.h"

#include <stdint.h>

struct span { // bytes of a source's text
    uint32_t start, end;
};

struct source {
    const char *text;
    const char *file; // NULL for text that was typed
    size_t line;      // of the text's start in `file`
    // Where in the text each continued line of the file begins.
    const uint32_t *breaks;
    size_t break_count;
};

// "FILE:LINE:COLUMN: message", then the line, then a caret under the span; all printable.
NEW_ERROR struct error *source_error(const struct source *source, struct span span,
                                     const char *format, ...) PRINTF_LIKE(3, 4);
// The same as a string, which the caller frees.
char *source_message(const struct source *source, struct span span, const char *format, ...)
    PRINTF_LIKE(3, 4);

char *source_copy(const struct source *source, struct span span);
