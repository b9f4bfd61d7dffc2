#include "grammar/lines.h"

#include "grammar/plain.h"

#include <string.h>
#include <strings.h>

#define BLANKS " \t"

struct line_reader {
    const char *file;
    struct text plain;
    size_t position, lines_read;
    // The current command:
    struct text joined;
    ARRAY(uint32_t) breaks;
    char open_quote;
    char *command;
};

struct error *line_reader_create(const char *file, const char *bytes, size_t size,
                                 struct line_reader **out) {
    const char *name = file ? file : "the input";
    if (size > LINES_FILE_LIMIT)
        return error_usage("%s is larger than the limit of %s", name,
                           show_bytes(LINES_FILE_LIMIT).text);
    CLEANUP(line_reader_cleanup) struct line_reader *reader = NEW(struct line_reader);
    reader->file = file;
    if (!plain_text(bytes, size, &reader->plain))
        return error_usage("%s is not text; commands go one to a line in a plain text file", name);
    *out = TAKE(reader);
    return NULL;
}

void line_reader_destroy(struct line_reader *reader) {
    if (!reader)
        return;
    text_deinit(&reader->plain);
    text_deinit(&reader->joined);
    ARRAY_FREE(&reader->breaks);
    free(reader->command);
    free(reader);
}

static bool is_blank(char character) {
    return character == ' ' || character == '\t';
}

static bool is_quote(char character) {
    return character == '"' || character == '\'';
}

// A quoted expression may hold FNAME("...") with the same quotes. Gives the place of the inner
// closing quote when `at` is such an opening one, else 0.
static size_t end_of_inner_quote(const char *line, size_t length, size_t at) {
    static const char call[] = "NAME(";
    if (at < strlen(call) || strncasecmp(line + at - strlen(call), call, strlen(call)) != 0)
        return 0;
    const char *end = memchr(line + at + 1, line[at], length - at - 1);
    return end ? (size_t)(end - line) : 0;
}

static size_t length_before_comment(const char *line, size_t length, char *open_quote) {
    for (size_t i = 0; i < length; i++) {
        if (*open_quote && line[i] == '\\')
            i++;
        else if (line[i] == *open_quote && end_of_inner_quote(line, length, i))
            i = end_of_inner_quote(line, length, i);
        else if (line[i] == *open_quote)
            *open_quote = 0;
        else if (!*open_quote && is_quote(line[i]) && (!i || strchr(BLANKS "(=", line[i - 1])))
            *open_quote = line[i];
        else if (!*open_quote && line[i] == '#')
            return i;
    }
    return length;
}

// Adds the file's next line to the command. Returns whether the one after continues it.
static bool join_line(struct line_reader *reader) {
    const char *line = text_string(&reader->plain) + reader->position;
    size_t length = strcspn(line, "\n");
    reader->position += length + (line[length] == '\n');
    reader->lines_read++;

    length = length_before_comment(line, length, &reader->open_quote);
    while (length && is_blank(line[length - 1]))
        length--;
    bool continued = length && line[length - 1] == '\\';
    text_append(&reader->joined, line, length - continued);
    return continued && reader->position < reader->plain.length;
}

static struct error *join_command(struct line_reader *reader, struct source *source) {
    reader->joined.length = reader->breaks.count = 0;
    reader->open_quote = 0;
    size_t first_line = reader->lines_read + 1;
    while (join_line(reader))
        ARRAY_PUSH(&reader->breaks, (uint32_t)reader->joined.length);
    *source = (struct source){text_string(&reader->joined), reader->file, first_line,
                              reader->breaks.items, reader->breaks.count};
    if (reader->joined.length > LINE_LIMIT)
        return source_error(source, (struct span){0, 0},
                            "the line is longer than the limit of %d bytes", LINE_LIMIT);
    return NULL;
}

struct error *line_reader_next(struct line_reader *reader, struct line *line) {
    *line = (struct line){0};
    while (reader->position < reader->plain.length) {
        TRY(join_command(reader, &line->source));
        char *text = reader->joined.bytes;
        uint32_t end = (uint32_t)reader->joined.length;
        while (end && is_blank(text[end - 1]))
            text[--end] = 0;
        if (!end)
            continue;
        uint32_t start = (uint32_t)strspn(text, BLANKS);
        // The first character is always taken, so that the command is never empty.
        uint32_t after = start + 1 + (uint32_t)strcspn(text + start + 1, BLANKS "(");
        line->command_span = (struct span){start, after};
        line->arguments_span = (struct span){after + (uint32_t)strspn(text + after, BLANKS), end};
        free(reader->command);
        line->command = reader->command = source_copy(&line->source, line->command_span);
        line->arguments = text + line->arguments_span.start;
        break;
    }
    return NULL;
}

char *unquoted_copy(const char *text) {
    size_t length = strlen(text);
    if (length >= 2 && is_quote(text[0]) && text[length - 1] == text[0])
        return copy_substring(text + 1, length - 2);
    return copy_string(text);
}
