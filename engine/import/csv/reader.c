#include "import/csv/reader.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SCAN_STOP "\n\n\n\n\n\n\n\n" // follows the text; digits are read eight at a time

enum {
    BLOCK_SIZE = 65536,
    BUFFER_SIZE = 2 * CSV_ROW_LIMIT,
};

enum split {
    SPLIT_ROW,
    SPLIT_NEEDS_MORE,
    SPLIT_OPEN_QUOTE,
    SPLIT_AFTER_QUOTE,
    SPLIT_TOO_WIDE
};

static struct error *read_block(struct csv_reader *reader, struct text *block) {
    while (block->length < BLOCK_SIZE && !reader->input_ended) {
        char bytes[BLOCK_SIZE];
        ssize_t got = read(reader->source->descriptor, bytes, BLOCK_SIZE - block->length);
        if (got < 0 && errno != EINTR)
            return error_errno("cannot read %s", reader->source->name);
        reader->input_ended = got == 0;
        text_append(block, bytes, got > 0 ? (size_t)got : 0);
    }
    reader->consumed += block->length;
    return NULL;
}

static struct error *refill(struct csv_reader *reader) {
    struct text *text = &reader->text;
    text->length -= reader->start;
    memmove(text->bytes, text->bytes + reader->start, text->length);
    reader->start = 0;
    AUTO_TEXT struct text block = {0};
    for (; text->length < BUFFER_SIZE && !reader->input_ended; block.length = 0) {
        TRY(read_block(reader, &block));
        text_decoder_append(reader->decoder, block.bytes, block.length, text);
    }
    text_append(text, SCAN_STOP, strlen(SCAN_STOP));
    text->length -= strlen(SCAN_STOP);
    if (reader->source->progress)
        reader->source->progress(reader->source->context, reader->consumed, reader->total);
    return NULL;
}

struct error *csv_reader_init(struct csv_reader *reader, const struct import_source *source) {
    *reader = (struct csv_reader){.source = source, .delimiter = ',', .line = 1};
    struct stat status;
    if (fstat(source->descriptor, &status) == 0 && S_ISREG(status.st_mode))
        reader->total = (uint64_t)status.st_size;
    AUTO_TEXT struct text block = {0};
    text_append(&block, source->head, source->head_size);
    TRY(read_block(reader, &block));
    TRY(text_decoder_create(block.bytes, block.length, &reader->decoder));
    text_decoder_append(reader->decoder, block.bytes, block.length, &reader->text);
    return refill(reader);
}

void csv_reader_deinit(struct csv_reader *reader) {
    text_decoder_cleanup(&reader->decoder);
    text_deinit(&reader->text);
}

// The length of a space, a no-break space or a byte-order mark at the start or the end of a cell.
// The lone byte is a no-break space of Windows-1252, in a file whose first block is ASCII.
static size_t blank_length(struct csv_cell cell, bool at_end) {
    static const char *const blanks[] = {" ", "\t", "\u00a0", "\u202f", "\ufeff", "\x1a", "\xa0"};
    for (size_t i = 0; i < COUNT_OF(blanks); i++) {
        size_t length = strlen(blanks[i]);
        if (length <= cell.length &&
            memcmp(cell.bytes + (at_end ? cell.length - length : 0), blanks[i], length) == 0)
            return length;
    }
    return 0;
}

static inline bool is_plain(char byte) {
    return (signed char)byte > '"';
}

static struct csv_cell trimmed(struct csv_cell cell) {
    for (size_t blank; (blank = blank_length(cell, false)); cell.length -= blank)
        cell.bytes += blank;
    for (size_t blank; (blank = blank_length(cell, true));)
        cell.length -= blank;
    return cell;
}

static inline bool ends_cell(char byte, char delimiter) {
    return byte == delimiter || ((unsigned char)byte <= '\r' && (byte == '\n' || byte == '\r'));
}

static inline const char *cell_end(const char *at, char delimiter) {
    while (!ends_cell(*at, delimiter))
        at++;
    return at;
}

// Passes over digits, eight at a time. Their value wraps round when there are more than 19.
static inline const char *pass_digits(const char *at, uint64_t *value) {
    static const uint32_t scales[] = {1,      10,      100,      1000,     10000,
                                      100000, 1000000, 10000000, 100000000};
    const uint64_t each_byte = 0x0101010101010101;
    *value = 0;
    for (size_t count = 8; count == 8; at += count) {
        uint64_t digits;
        memcpy(&digits, at, sizeof digits);
        digits ^= '0' * each_byte;
        uint64_t above_nine = (digits | (digits + 0x76 * each_byte)) & 0x80 * each_byte;
        count = above_nine ? (size_t)__builtin_ctzll(above_nine) / 8 : 8;
        if (!count)
            break;
        digits <<= 8 * (8 - count);
        uint64_t pairs = (digits * 10 + (digits >> 8)) & 0x00ff00ff00ff00ff;
        uint64_t fours = (pairs * (100 << 16 | 1) >> 16) & 0x0000ffff0000ffff;
        *value = *value * scales[count] + (fours * (UINT64_C(10000) << 32 | 1) >> 32);
    }
    return at;
}

// `cell` starts at an opening quote. Doubled quotes stay doubled: no cell that is read holds one.
static enum split split_quoted(const struct csv_reader *reader, struct csv_cell *cell,
                               const char **after, uint64_t *lines) {
    const char *end = reader->text.bytes + reader->text.length, *at = cell->bytes + 1;
    for (; at < end && (*at != '"' || at[1] == '"'); at += 1 + (*at == '"'))
        *lines += *at == '\n' || (*at == '\r' && at[1] != '\n');
    if (at >= end)
        return reader->input_ended ? SPLIT_OPEN_QUOTE : SPLIT_NEEDS_MORE;
    *cell = trimmed((struct csv_cell){cell->bytes + 1, (size_t)(at - cell->bytes - 1)});
    *after = cell_end(++at, reader->delimiter);
    if (*after == end && !reader->input_ended)
        return SPLIT_NEEDS_MORE;
    return trimmed((struct csv_cell){at, (size_t)(*after - at)}).length ? SPLIT_AFTER_QUOTE
                                                                        : SPLIT_ROW;
}

// `cell` starts a cell that is more than digits.
static enum split split_text(const struct csv_reader *reader, struct csv_cell *cell,
                             const char **after, uint64_t *lines) {
    *after = cell_end(cell->bytes + cell->length, reader->delimiter);
    cell->length = (size_t)(*after - cell->bytes);
    if (!cell->length || (is_plain(cell->bytes[0]) && is_plain((*after)[-1])))
        return SPLIT_ROW;
    *cell = trimmed(*cell);
    return cell->length && cell->bytes[0] == '"' ? split_quoted(reader, cell, after, lines)
                                                 : SPLIT_ROW;
}

static enum split split_row(struct csv_reader *reader, struct csv_row *row) {
    const char delimiter = reader->delimiter;
    const char *at = reader->text.bytes + reader->start,
               *end = reader->text.bytes + reader->text.length;
    uint64_t lines = 1;
    size_t count = 0;
    row->line = reader->line;
    row->count = 0;
    if (at == end)
        return reader->input_ended ? SPLIT_ROW : SPLIT_NEEDS_MORE;
    for (;; at++) {
        if (count == CSV_CELLS_LIMIT)
            return SPLIT_TOO_WIDE;
        const char *start = at;
        uint64_t number;
        at = pass_digits(at, &number);
        row->cells[count] = (struct csv_cell){start, (size_t)(at - start)};
        if (!ends_cell(*at, delimiter) || at == start || at - start > 19) {
            number = CSV_NOT_PLAIN;
            const char *after;
            enum split result = split_text(reader, &row->cells[count], &after, &lines);
            if (result != SPLIT_ROW)
                return result;
            at = after;
        }
        row->numbers[count++] = number;
        if (*at != delimiter)
            break;
    }
    if (at + 1 >= end && !reader->input_ended)
        return SPLIT_NEEDS_MORE;
    if (at < end)
        at += 1 + (at + 1 < end && at[0] == '\r' && at[1] == '\n');
    reader->start = (size_t)(at - reader->text.bytes);
    reader->line += lines;
    row->count = count;
    return SPLIT_ROW;
}

bool csv_reader_peek(struct csv_reader *copy, struct csv_row *row) {
    return split_row(copy, row) == SPLIT_ROW && row->count;
}

struct error *csv_reader_next(struct csv_reader *reader, struct csv_row *row) {
    enum split result;
    while ((result = split_row(reader, row)) == SPLIT_NEEDS_MORE &&
           reader->text.length - reader->start <= CSV_ROW_LIMIT)
        TRY(refill(reader));
    static const char *const problems[] = {
        [SPLIT_NEEDS_MORE] = "a row is longer than the limit of 1 MiB; is a quote left open?",
        [SPLIT_OPEN_QUOTE] = "a quote is never closed; close it, or remove it",
        [SPLIT_AFTER_QUOTE] = "text follows a closing quote; write a quote inside a cell as \"\"",
        [SPLIT_TOO_WIDE] = "a row has more cells than the limit of 4096; drop some columns",
    };
    if (result == SPLIT_ROW)
        return NULL;
    return error_new("%s:%" PRIu64 ": %s", reader->source->name, reader->line, problems[result]);
}

bool csv_row_is_blank(const struct csv_row *row) {
    const struct csv_cell *first = &row->cells[0];
    // A spreadsheet's #N/A, #REF! and #### are ruined values, not comments.
    if (first->length && first->bytes[0] == '#')
        return first->length == 1 || first->bytes[1] == ' ' ||
               islower((unsigned char)first->bytes[1]);
    for (size_t i = 0; i < row->count; i++)
        if (row->cells[i].length)
            return false;
    return true;
}

bool csv_cell_is(struct csv_cell cell, const char *word) {
    return cell.length == strlen(word) && strncasecmp(cell.bytes, word, cell.length) == 0;
}
