// Splits an rc file, a script or a typed line into commands, as people really save them.
//
// It reads UTF-8 (see base/text_decoder.h) with any line ending. It drops comments and blank lines,
// joins continued ones, and makes no-break spaces and curly quotes plain.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "grammar/source.h"

enum {
    LINE_LIMIT = 65536,         // bytes of a command or an expression
    LINES_FILE_LIMIT = 4 << 20, // bytes of a file
};

struct line {              // valid until the next one is read
    const char *command;   // the first word, as written; NULL after the last line
    const char *arguments; // the rest, without the spaces around it
    struct source source;  // the whole command, for messages
    struct span command_span, arguments_span;
};

struct line_reader;

// Copies the bytes. `file` names them in messages and must outlive the reader; NULL for typed text.
MUST_CHECK struct error *line_reader_create(const char *file, const char *bytes, size_t size,
                                            struct line_reader **out);
MUST_CHECK struct error *line_reader_next(struct line_reader *reader, struct line *line);
void line_reader_destroy(struct line_reader *reader);
DEFINE_CLEANUP(line_reader)

// The text without a pair of quotes around the whole of it. The caller frees it.
char *unquoted_copy(const char *text);
