// Splits a stream of delimited text into rows of cells: any line ending, and quotes.
#pragma once

#include "base/text_decoder.h"
#include "import/import.h"

enum {
    CSV_ROW_LIMIT = 1 << 20,
    CSV_CELLS_LIMIT = 4096
};

#define CSV_NOT_PLAIN UINT64_MAX

struct csv_cell { // without its quotes and the spaces around it
    const char *bytes;
    size_t length;
};

struct csv_row { // valid until the reader reads on
    struct csv_cell cells[CSV_CELLS_LIMIT];
    uint64_t numbers[CSV_CELLS_LIMIT]; // of the cells that are digits alone; else CSV_NOT_PLAIN
    size_t count;                      // 0 at the end
    uint64_t line;
};

struct csv_reader {
    const struct import_source *source;
    char delimiter;
    struct text_decoder *decoder;
    struct text text;
    size_t start;  // of what is not yet split
    uint64_t line; // of `start`
    bool input_ended;
    uint64_t consumed, total;
};

MUST_CHECK struct error *csv_reader_init(struct csv_reader *reader,
                                         const struct import_source *source);
void csv_reader_deinit(struct csv_reader *reader);
MUST_CHECK struct error *csv_reader_next(struct csv_reader *reader, struct csv_row *row);
// Reads the next row from what is buffered, for a copy of a reader to look ahead with. False where
// the buffer ends or the text is malformed.
bool csv_reader_peek(struct csv_reader *copy, struct csv_row *row);

bool csv_row_is_blank(const struct csv_row *row);         // or a # comment
bool csv_cell_is(struct csv_cell cell, const char *word); // ignoring case
