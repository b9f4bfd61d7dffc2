#include "verb.h"

#include "base/text.h"

#include <string.h>

void say(const char *format, ...) {
    AUTO_FREE char *message = FORMATTED(format);
    AUTO_TEXT struct text safe = {0};
    text_add(&safe, "mobj: ");
    for (char *rest = message, *line; (line = strsep(&rest, "\n"));) {
        text_add_printable(&safe, line);
        text_add(&safe, "\n");
    }
    fflush(stdout);
    fputs(safe.bytes, stderr);
}
