#include "grammar/source.h"

#include "base/array.h"
#include "base/text.h"

#include <string.h>

enum {
    CONTEXT_BYTES = 80 // shown on each side of the place in a long line
};

static bool continues_character(char byte) {
    return (byte & 0xc0) == 0x80;
}

static size_t count_characters(const char *bytes, size_t length) {
    size_t count = 0;
    for (size_t i = 0; i < length; i++)
        count += !continues_character(bytes[i]);
    return count;
}

// Returns how many characters it added.
static size_t add_excerpt(struct text *text, const char *bytes, size_t length) {
    AUTO_FREE char *excerpt = copy_substring(bytes, length);
    for (char *at = excerpt; (at = strpbrk(at, "\t\r\n"));)
        *at = ' ';
    size_t before = text->length;
    text_add_printable(text, excerpt);
    return count_characters(text_string(text) + before, text->length - before);
}

static void add_caret(struct text *text, const char *bytes, struct span line, struct span place) {
    size_t from = place.start - min_u64(place.start - line.start, CONTEXT_BYTES);
    size_t to = min_u64(line.end, place.start + CONTEXT_BYTES);
    while (from > line.start && continues_character(bytes[from]))
        from++;
    while (to < line.end && to > place.start && continues_character(bytes[to]))
        to--;
    from = min_u64(from, place.start);
    size_t marked_end = min_u64(place.end, to);

    const char *lead = from > line.start ? "    ..." : "    ";
    text_format(text, "\n%s", lead);
    size_t indent = strlen(lead) + add_excerpt(text, bytes + from, place.start - from);
    size_t width = add_excerpt(text, bytes + place.start, marked_end - place.start);
    add_excerpt(text, bytes + marked_end, to - marked_end);
    text_format(text, "%s\n%*s^", to < line.end ? "..." : "", (int)indent, "");
    while (width-- > 1)
        text_add(text, "~");
}

static char *message_v(const struct source *source, struct span span, const char *format,
                       va_list arguments) {
    struct span line = {0, (uint32_t)strlen(source->text)};
    size_t passed = 0;
    while (passed < source->break_count && source->breaks[passed] <= span.start)
        line.start = source->breaks[passed++];
    if (passed < source->break_count && source->breaks[passed] < line.end)
        line.end = source->breaks[passed];
    size_t column = 1 + count_characters(source->text + line.start, span.start - line.start);

    struct text text = {0};
    text_add_printable(&text, source->file ? source->file : "<expression>");
    text_format(&text, ":%zu:%zu: ", (source->line ? source->line : 1) + passed, column);
    AUTO_FREE char *message = format_string_v(format, arguments);
    text_add_printable(&text, message);
    add_caret(&text, source->text, line, span);
    return text_take(&text);
}

char *source_message(const struct source *source, struct span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *message = message_v(source, span, format, arguments);
    va_end(arguments);
    return message;
}

struct error *source_error(const struct source *source, struct span span, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *message = message_v(source, span, format, arguments);
    va_end(arguments);
    return error_usage("%s", message);
}

char *source_copy(const struct source *source, struct span span) {
    return copy_substring(source->text + span.start, span.end - span.start);
}
