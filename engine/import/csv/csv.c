#include "import/csv/csv.h"

#include "base/clock.h"
#include "base/text.h"
#include "import/csv/sink.h"
#include "store/facts.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

enum {
    SHOWN_CELL_LENGTH = 40,
    COUNTERS_LIMIT = 256,
    COUNTER_NAME_LIMIT = 128
};

struct csv_import {
    struct csv_reader reader;
    struct csv_row row;
    struct csv_header header;
    struct csv_sink *sink;
    string_list counters; // names, by id - 1
    // A spreadsheet writes 2.0 as 2, so among times with fractions a whole number is seconds too.
    bool time_is_seconds;
    bool has_part_seconds; // some fraction is not zero
    uint64_t largest_seconds;
    uint64_t smallest_whole_time;
    char *doubtful_address; // a warning about the first
    char apart[128];        // keeps what the sink's thread writes off the lines above
    struct csv_events events;
};

static void csv_import_destroy(struct csv_import *import) {
    csv_sink_cleanup(&import->sink);
    string_list_deinit(&import->counters);
    csv_reader_deinit(&import->reader);
    csv_header_deinit(&import->header);
    csv_events_deinit(&import->events);
    free(import->doubtful_address);
    free(import);
}
DEFINE_CLEANUP(csv_import)

static size_t cell_of(const struct csv_header *header, unsigned field) {
    for (size_t i = 0; i < header->column_count; i++)
        if (header->columns[i].field == field)
            return header->columns[i].cell;
    return SIZE_MAX;
}

static void note_fraction(struct csv_import *import, uint64_t nanoseconds) {
    import->time_is_seconds = true;
    import->has_part_seconds |= nanoseconds % SECOND != 0;
    import->largest_seconds = max_u64(import->largest_seconds, nanoseconds / SECOND + 1);
}

static void look_ahead_for_fractions(struct csv_import *import) {
    size_t cell = cell_of(&import->header, COLUMN_TSTAMP);
    struct time_cell time;
    for (struct csv_reader copy = import->reader;
         cell != SIZE_MAX && csv_reader_peek(&copy, &import->row);)
        if (cell < import->row.count &&
            !csv_read_time(import->row.cells[cell], copy.delimiter, &time) && time.has_fraction)
            note_fraction(import, time.value);
}

// A whole number that dwarfs every time with a fraction can only be ns.
static bool could_be_seconds(const struct csv_import *import, uint64_t whole) {
    return whole / 100000 < import->largest_seconds && whole <= UINT64_MAX / SECOND;
}

static const char *read_time(struct csv_import *import, size_t index, uint64_t *value) {
    struct time_cell time = {import->row.numbers[index]};
    const char *problem =
        time.value != CSV_NOT_PLAIN
            ? NULL
            : csv_read_time(import->row.cells[index], import->reader.delimiter, &time);
    *value = time.value;
    if (problem)
        return problem;
    if (time.has_fraction) {
        bool is_first = !import->time_is_seconds;
        note_fraction(import, time.value);
        if (is_first && could_be_seconds(import, import->smallest_whole_time))
            return "is in seconds, but the whole numbers above it were read as ns; give every time "
                   "a fraction, or none";
    } else if (could_be_seconds(import, time.value)) {
        *value *= SECOND;
    } else if (time.value) {
        import->smallest_whole_time = min_u64(import->smallest_whole_time, time.value);
    }
    return NULL;
}

static const char *read_counter(string_list *counters, struct csv_cell cell, uint64_t *id) {
    char name[COUNTER_NAME_LIMIT] = {0};
    for (size_t i = 0; i < cell.length; i++) {
        if (i + 1 == sizeof name ||
            !(isalnum((unsigned char)cell.bytes[i]) || cell.bytes[i] == '_'))
            return "is not a counter's name; use up to 127 letters, digits and _";
        name[i] = (char)tolower((unsigned char)cell.bytes[i]);
    }
    for (*id = 1; *id <= counters->count; ++*id)
        if (strcmp(counters->items[*id - 1], name) == 0)
            return NULL;
    if (counter_name_is_reserved(name))
        return "is a name that mobj uses itself; rename the counter";
    ARRAY_PUSH(counters, copy_string(name));
    return *id > COUNTERS_LIMIT ? "is one counter more than the limit of 256" : NULL;
}

static struct error *cell_error(const struct csv_import *import, size_t index,
                                const char *problem) {
    struct csv_cell cell = import->row.cells[index];
    AUTO_FREE char *text = copy_substring(cell.bytes, min_u64(cell.length, SHOWN_CELL_LENGTH));
    AUTO_FREE char *printable = printable_copy(text);
    return error_new("%s: line %" PRIu64 ", column %zu (%s): '%s%s' %s",
                     import->reader.source->name, import->row.line, index + 1,
                     import->header.names.items[index], printable,
                     cell.length > SHOWN_CELL_LENGTH ? "..." : "", problem);
}

static struct error *check_width(const struct csv_import *import) {
    const struct csv_row *row = &import->row;
    size_t filled = row->count;
    while (filled > import->header.width && !row->cells[filled - 1].length)
        filled--;
    if (filled >= import->header.named_width && filled <= import->header.width)
        return NULL;
    return error_new("%s: line %" PRIu64 ": the row has %zu cell%s and the header %zu; %s",
                     import->reader.source->name, row->line, filled, filled == 1 ? "" : "s",
                     import->header.named_width,
                     filled > import->header.width
                         ? "put a cell that holds the delimiter in quotes"
                         : "complete the row or remove it (was the file cut short?)");
}

__attribute__((noinline)) static struct error *read_field(struct csv_import *import, size_t index,
                                                          const struct field_spec *spec,
                                                          uint64_t *value) {
    const char *problem =
        spec->form == FORM_TIME ? read_time(import, index, value)
        : spec->form == FORM_NAME
            ? read_counter(&import->counters, import->row.cells[index], value)
            : csv_read_cell(spec, import->row.cells[index], import->reader.delimiter, value);
    return problem ? cell_error(import, index, problem) : NULL;
}

// Tools pad hexadecimal addresses with zeros, and seldom decimal ones.
__attribute__((noinline)) static void doubt_padded_address(struct csv_import *import, size_t index,
                                                           unsigned field, uint64_t number) {
    bool is_address =
        field == COLUMN_VADDR || field == COLUMN_PADDR || field == COLUMN_PC || field == FIELD_SOBJ;
    struct csv_cell cell = import->row.cells[index];
    if (!is_address || number < 10 || !isdigit((unsigned char)cell.bytes[1]) ||
        import->doubtful_address)
        return;
    import->doubtful_address = format_string(
        "line %" PRIu64 ": the %s %.*s is ambiguous, and was read as the decimal %" PRIu64
        "; if the column is hexadecimal, put 0x before each cell and import it again",
        import->row.line, csv_fields[field].names[0], (int)cell.length, cell.bytes, number);
}

static struct error *read_fields(struct csv_import *import, struct field_values *values) {
    uint64_t known = 0;
    for (size_t i = 0, count = import->header.column_count; i < count; i++) {
        size_t index = import->header.columns[i].cell;
        unsigned field = import->header.columns[i].field;
        uint64_t number = values->of[field] = import->row.numbers[index];
        if (number == CSV_NOT_PLAIN || csv_fields[field].form != FORM_NUMBER) {
            if (!import->row.cells[index].length)
                continue;
            TRY(read_field(import, index, &csv_fields[field], &values->of[field]));
        }
        if (import->row.cells[index].bytes[0] == '0')
            doubt_padded_address(import, index, field, values->of[field]);
        known |= UINT64_C(1) << field;
    }
    values->known = known;
    return NULL;
}

static struct error *import_row(struct csv_import *import) {
    if (csv_row_is_blank(&import->row))
        return NULL;
    TRY(check_width(import));
    struct field_values values;
    struct error *error = read_fields(import, &values);
    if (error && csv_header_is_repeated(&import->header, &import->row)) { // files were joined
        error_destroy(error);
        return NULL;
    }
    TRY(error);
    return csv_sink_add(import->sink, import->row.line, &values);
}

static struct error *import_rows(struct csv_import *import) {
    for (;;) {
        TRY(csv_reader_next(&import->reader, &import->row));
        if (!import->row.count)
            return NULL;
        TRY(import_row(import));
    }
}

struct error *csv_import(const struct import_source *source, struct writer *writer,
                         struct import_summary *summary) {
    CLEANUP(csv_import_cleanup) struct csv_import *import = NEW(struct csv_import);
    struct catalog *catalog = import->events.catalog = writer_catalog(writer);
    import->smallest_whole_time = UINT64_MAX;
    TRY(csv_reader_init(&import->reader, source));
    TRY(csv_header_read(&import->reader, &import->row, &import->header, &summary->warnings));
    import->events.spaces_are_given = cell_of(&import->header, FIELD_ASID) != SIZE_MAX;
    look_ahead_for_fractions(import);
    import->sink = csv_sink_create(source->name, &import->events, writer, summary);
    struct error *error = import_rows(import), *earlier = csv_sink_flush(import->sink);
    if (earlier)
        error_destroy(TAKE(error));
    TRY(earlier ?: error);
    ARRAY_EACH(name, &import->counters)
        catalog_intern_counter(catalog, &(struct counter_row){*name, *name});
    if (import->time_is_seconds && !import->has_part_seconds)
        ARRAY_PUSH(&summary->warnings, copy_string("times such as 100.0 were read as seconds; if "
                                                   "they are ns, write them without the .0"));
    if (import->doubtful_address) {
        fact_add_note(catalog, "%s", import->doubtful_address);
        ARRAY_PUSH(&summary->warnings, TAKE(import->doubtful_address));
    }
    csv_events_finish(&import->events);
    if (cell_of(&import->header, COLUMN_VADDR) == SIZE_MAX)
        fact_set_text(catalog, FACT_WHY_NO_VADDR, "the CSV file had no vaddr or addr column");
    if (cell_of(&import->header, COLUMN_PADDR) == SIZE_MAX)
        fact_set_text(catalog, FACT_WHY_NO_PADDR, "the CSV file had no paddr or phys_addr column");
    return NULL;
}
