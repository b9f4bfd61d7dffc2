// A function that can fail returns `struct error *`: NULL on success, else an error that the
// caller owns. A message names the cause and the remedy, in lower case, with no final newline.
#pragma once

#include "base/memory.h"

#define MUST_CHECK __attribute__((warn_unused_result))

enum error_kind {
    ERROR_FAILURE, // the work could not be done
    ERROR_USAGE,   // the call was wrong: an option, an expression, a name
};

struct error {
    enum error_kind kind;
    int system_code; // errno, or 0
    char *message;   // may hold several lines, such as a caret under an expression
};

#define TRY(call)                                                                                  \
    do {                                                                                           \
        struct error *tried_ = (call);                                                             \
        if (tried_)                                                                                \
            return tried_;                                                                         \
    } while (0)

#define NEW_ERROR MUST_CHECK __attribute__((returns_nonnull))

NEW_ERROR struct error *error_new(const char *format, ...) PRINTF_LIKE(1, 2);
NEW_ERROR struct error *error_usage(const char *format, ...) PRINTF_LIKE(1, 2);
// Appends ": " and the text of errno.
NEW_ERROR struct error *error_errno(const char *format, ...) PRINTF_LIKE(1, 2);
// Puts "context: " before the message. Passes NULL through.
MUST_CHECK struct error *error_prefix(struct error *error, const char *format, ...)
    PRINTF_LIKE(2, 3);
// Returns the first of two errors that is not NULL, and destroys the other.
MUST_CHECK struct error *error_first(struct error *first, struct error *second);
void error_destroy(struct error *error); // accepts NULL
DEFINE_CLEANUP(error)
