#include "import/csv/fields.h"

#include "base/text.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    TITLE_ROWS_LIMIT = 200,
    SKIPPED_NAMES_SHOWN = 16
};

#define CHOICES(names) FORM_CHOICE, names, COUNT_OF(names)

const struct field_spec csv_fields[FIELD_COUNT] = {
    [COLUMN_KIND] = {{"kind"}, CHOICES(kind_names)},
    [COLUMN_TSTAMP] = {{"tstamp", "time", "timestamp"}, FORM_TIME},
    [COLUMN_CPUID] = {{"cpuid", "cpu"}},
    [COLUMN_PERIOD] = {{"period"}},
    [COLUMN_COUNTER] = {{"counter_name"}, FORM_NAME},
    [COLUMN_PC] = {{"pc", "ip", "virtpc"}},
    [COLUMN_VADDR] = {{"vaddr", "addr", "address"}},
    [COLUMN_PADDR] = {{"paddr", "phys_addr"}},
    [COLUMN_ORIGIN] = {{"origin"}, CHOICES(origin_names)},
    [COLUMN_REASON] = {{"reason"}, CHOICES(reason_names)},
    [COLUMN_ACCESS] = {{"op"}, FORM_OPERATION},
    [COLUMN_SIZE] = {{"size"}},
    [COLUMN_PATTERN] = {{"loop_pattern"}, CHOICES(pattern_names)},
    [COLUMN_STRIDE] = {{"loop_stride"}},
    [COLUMN_TURNS] = {{"loop_turns"}},
    [COLUMN_THREADS_RUNNING] = {{"threads_running"}},
    [COLUMN_WEIGHT] = {{"weight", "latency", "mem_lat"}},
    [COLUMN_MEM_SRC] = {{"mem_src"}},
    [COLUMN_LEVEL] = {{"mem_level"}, CHOICES(level_names)},
    [COLUMN_PAGESIZE] = {{"ea_pagesize"}},
    [COLUMN_PAGE_NODE] = {{"ea_lgrp"}},
    [COLUMN_EVT_TIME] = {{"evt_time"}},
    [COLUMN_WAIT_TIME] = {{"wait_time"}},
    [COLUMN_WAIT_KIND] = {{"wait_kind"}, CHOICES(wait_kind_names)},
    [FIELD_PID] = {{"pid"}},
    [FIELD_TID] = {{"tid", "lwpid"}},
    [FIELD_THRID] = {{"thrid"}},
    [FIELD_THREAD_UID] = {{"thread_uid"}},
    [FIELD_PROCESS_UID] = {{"process_uid"}},
    [FIELD_EXPID] = {{"expid"}},
    [FIELD_ASID] = {{"asid"}},
    [FIELD_ATSTAMP] = {{"atstamp"}},
    [FIELD_HW_CORE] = {{"hw_core"}},
    [FIELD_HW_SOCKET] = {{"hw_socket"}},
    [FIELD_HW_NODE] = {{"hw_node"}},
    [FIELD_SOBJ] = {{"sobj"}},
    [FIELD_IS_LOAD] = {{"is_load"}, FORM_TRUTH},
    [FIELD_IS_STORE] = {{"is_store"}, FORM_TRUTH},
    [FIELD_IS_ATOMIC] = {{"is_atomic"}, FORM_TRUTH},
    [FIELD_IS_HITM] = {{"is_hitm"}, FORM_TRUTH},
    [FIELD_IS_REMOTE] = {{"is_remote"}, FORM_TRUTH},
    [FIELD_IS_TLB_MISS] = {{"is_tlb_miss"}, FORM_TRUTH},
    [FIELD_IS_KERNEL] = {{"is_kernel"}, FORM_TRUTH},
    [FIELD_IS_SPIN] = {{"is_spin"}, FORM_TRUTH},
    [FIELD_IS_WAIT] = {{"is_wait"}, FORM_TRUTH},
};

struct match {
    unsigned field; // FIELD_COUNT for none
    bool is_alias;
};

static struct match match_name(struct csv_cell cell) {
    char name[32];
    size_t length = 0, i = 0;
    while (i < cell.length && (cell.bytes[i] == '#' || cell.bytes[i] == ' '))
        i++;
    for (; i < cell.length && length < sizeof name; i++)
        if (cell.bytes[i] != '\xc2')
            name[length++] = cell.bytes[i] && strchr(" -\xa0", cell.bytes[i]) ? '_' : cell.bytes[i];
    for (unsigned field = 0; field < FIELD_COUNT; field++)
        for (const char *const *known = csv_fields[field].names; *known; known++)
            if (csv_cell_is((struct csv_cell){name, length}, *known))
                return (struct match){field, known != csv_fields[field].names};
    return (struct match){FIELD_COUNT};
}

static size_t count_known_names(const struct csv_row *row) {
    size_t count = 0;
    for (size_t i = 0; i < row->count; i++)
        count += row->cells[i].length && !isdigit((unsigned char)row->cells[i].bytes[0]) &&
                 match_name(row->cells[i]).field != FIELD_COUNT;
    return count;
}

// A title is skipped by its line, so that a stray quote in it harms nothing.
static bool skip_line(struct csv_reader *reader) {
    size_t at = reader->start;
    while (at < reader->text.length && reader->text.bytes[at] != '\n' &&
           reader->text.bytes[at] != '\r')
        at++;
    at += at < reader->text.length && reader->text.bytes[at] == '\r' &&
          reader->text.bytes[at + 1] == '\n';
    reader->start = min_u64(at + 1, reader->text.length);
    reader->line++;
    return reader->start < reader->text.length;
}

// The header is the row that names the most known columns, by any delimiter. `rival` gets the line
// of an earlier row that looks like a header too.
static bool find_header(struct csv_reader *reader, struct csv_row *row, uint64_t *rival) {
    size_t most = 0;
    struct csv_reader line = *reader;
    do {
        for (const char *delimiter = ",\t;|"; *delimiter; delimiter++) {
            line.delimiter = *delimiter;
            struct csv_reader copy = line;
            size_t known = csv_reader_peek(&copy, row) ? count_known_names(row) : 0;
            if (known > most) {
                if (most > 1 && reader->line < line.line)
                    *rival = reader->line;
                most = known;
                *reader = line;
            }
        }
    } while (line.line < TITLE_ROWS_LIMIT && skip_line(&line));
    return most > 0;
}

static void note_skipped(const struct csv_header *header, string_list *notes) {
    AUTO_TEXT struct text list = {0};
    size_t skipped = 0;
    for (size_t cell = 0; cell < header->width; cell++) {
        bool used = !*header->names.items[cell];
        for (size_t i = 0; i < header->column_count; i++)
            used |= header->columns[i].cell == cell;
        if (!used && ++skipped <= SKIPPED_NAMES_SHOWN)
            text_format(&list, "%s%s", skipped > 1 ? ", " : "", header->names.items[cell]);
    }
    if (skipped)
        ARRAY_PUSH(notes,
                   format_string("skipped the column%s %s%s", skipped > 1 ? "s" : "", list.bytes,
                                 skipped > SKIPPED_NAMES_SHOWN ? " and more" : ""));
}

// A token's own name wins over an alias, as when an export has both CPUID and the object CPU.
static struct error *choose_columns(const struct csv_row *row, struct csv_header *header) {
    size_t cells[FIELD_COUNT] = {0}; // 1 + the cell
    bool by_own_name[FIELD_COUNT] = {0};
    for (int aliases = 0; aliases <= 1; aliases++)
        for (size_t cell = 0; cell < row->count; cell++) {
            struct match match = match_name(row->cells[cell]);
            if (match.field == FIELD_COUNT || match.is_alias != aliases ||
                (aliases && by_own_name[match.field]))
                continue;
            if (cells[match.field])
                return error_new("columns %zu and %zu both give %s; remove or rename one",
                                 cells[match.field], cell + 1, csv_fields[match.field].names[0]);
            cells[match.field] = cell + 1;
            by_own_name[match.field] = !aliases;
            header->columns[header->column_count].cell = cell;
            header->columns[header->column_count++].field = match.field;
        }
    return NULL;
}

struct error *csv_header_read(struct csv_reader *reader, struct csv_row *row,
                              struct csv_header *header, string_list *notes) {
    const char *file = reader->source->name;
    if (!reader->text.length)
        return error_new("%s is empty; give a perf.data, or CSV with a header row", file);
    if (memchr(reader->text.bytes, 0, min_u64(reader->text.length, 512)))
        return error_new("%s is neither a perf.data nor text; unpack it, or save it as CSV", file);
    uint64_t rival = 0;
    if (!find_header(reader, row, &rival))
        return error_new("%s has no header row in its first %d lines; name the columns, such as "
                         "time,addr,cpu,tid,weight, parted by commas, semicolons or tabs",
                         file, TITLE_ROWS_LIMIT);
    TRY(csv_reader_next(reader, row));
    if (rival)
        ARRAY_PUSH(notes,
                   format_string("took line %" PRIu64
                                 " as the header, and skipped all above it, though line %" PRIu64
                                 " names columns too; import each table by itself",
                                 row->line, rival));
    header->width = row->count;
    for (size_t i = 0; i < row->count; i++) {
        AUTO_FREE char *name =
            copy_substring(row->cells[i].bytes, min_u64(row->cells[i].length, 64));
        ARRAY_PUSH(&header->names, printable_copy(name));
        header->named_width = *name ? i + 1 : header->named_width;
    }
    TRY(error_prefix(choose_columns(row, header), "%s:%" PRIu64, file, row->line));
    note_skipped(header, notes);
    return NULL;
}

bool csv_header_is_repeated(const struct csv_header *header, const struct csv_row *row) {
    for (size_t i = 0; i < header->column_count; i++)
        if (match_name(row->cells[header->columns[i].cell]).field != header->columns[i].field)
            return false;
    return true;
}

void csv_header_deinit(struct csv_header *header) {
    string_list_deinit(&header->names);
}
