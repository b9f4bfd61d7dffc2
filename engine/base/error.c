#include "base/error.h"

#include <errno.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

static struct error *error_create(enum error_kind kind, int system_code, char *message) {
    struct error *error = NEW(struct error);
    *error = (struct error){kind, system_code, message};
    return error;
}

struct error *error_new(const char *format, ...) {
    return error_create(ERROR_FAILURE, 0, FORMATTED(format));
}

struct error *error_usage(const char *format, ...) {
    return error_create(ERROR_USAGE, 0, FORMATTED(format));
}

struct error *error_errno(const char *format, ...) {
    int code = errno;
    AUTO_FREE char *context = FORMATTED(format);
    bool needs_remedy = code == EMFILE && !strstr(context, "ulimit");
    return error_create(ERROR_FAILURE, code,
                        format_string("%s: %s%s", context, strerror(code),
                                      needs_remedy ? "; raise the limit with `ulimit -n`" : ""));
}

struct error *error_prefix(struct error *error, const char *format, ...) {
    if (!error)
        return NULL;
    AUTO_FREE char *context = FORMATTED(format);
    AUTO_FREE char *cause = error->message;
    error->message = format_string("%s: %s", context, cause);
    return error;
}

struct error *error_first(struct error *first, struct error *second) {
    if (!first)
        return second;
    error_destroy(second);
    return first;
}

void error_destroy(struct error *error) {
    if (!error)
        return;
    free(error->message);
    free(error);
}
