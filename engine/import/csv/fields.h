// The columns that a CSV file may have: their names, and how their cells are read.
#pragma once

#include "import/csv/reader.h"

// The first fields are event columns, taken as they are. The others need more work. All have a bit
// in one word, so a file can give only so many columns, however many an event has.
enum csv_field {
    FIELD_PLAIN_COUNT = 40,
    FIELD_PID = FIELD_PLAIN_COUNT,
    FIELD_TID,
    FIELD_THRID,
    FIELD_THREAD_UID,
    FIELD_PROCESS_UID,
    FIELD_EXPID,
    FIELD_ASID,
    FIELD_ATSTAMP,
    FIELD_HW_CORE,
    FIELD_HW_SOCKET,
    FIELD_HW_NODE,
    FIELD_SOBJ,
    FIELD_IS_LOAD,
    FIELD_IS_STORE,
    FIELD_IS_ATOMIC,
    FIELD_IS_HITM,
    FIELD_IS_REMOTE,
    FIELD_IS_TLB_MISS,
    FIELD_IS_KERNEL,
    FIELD_IS_SPIN,
    FIELD_IS_WAIT,
    FIELD_COUNT
};

enum cell_form {
    FORM_NUMBER,
    FORM_TIME,
    FORM_TRUTH,
    FORM_CHOICE,
    FORM_OPERATION,
    FORM_NAME
};

struct field_spec {
    const char *names[4]; // the token's name first; NULL for a field that has no CSV column
    enum cell_form form;
    const struct value_name *choices;
    size_t choice_count;
};

extern const struct field_spec csv_fields[FIELD_COUNT];

struct csv_header {
    struct {
        size_t cell;
        unsigned field;
    } columns[FIELD_COUNT]; // those that are read
    size_t column_count;
    size_t width, named_width; // all cells, and up to the last with a name
    string_list names;         // of every cell
};

// Finds the delimiter and the header under any title rows, and leaves the reader after it. Adds a
// note when columns are skipped.
MUST_CHECK struct error *csv_header_read(struct csv_reader *reader, struct csv_row *row,
                                         struct csv_header *header, string_list *notes);
bool csv_header_is_repeated(const struct csv_header *header, const struct csv_row *row);
void csv_header_deinit(struct csv_header *header);

struct time_cell {
    uint64_t value; // ns where it has a fraction, else the number as written
    bool has_fraction;
};

// These return NULL, or what is wrong with a cell that is not empty.
const char *csv_read_cell(const struct field_spec *spec, struct csv_cell cell, char delimiter,
                          uint64_t *value);
const char *csv_read_time(struct csv_cell cell, char delimiter, struct time_cell *time);
