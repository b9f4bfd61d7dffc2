// The shape of the catalog's tables and of the event columns, from which they are stored, checked
// and merged. docs/format.md describes the same for other readers.
#pragma once

#include "store/event.h"
#include "store/tables.h"

#include <stddef.h>

enum {
    FORMAT_APPLICATION_ID = 0x6d6f626a, // "mobj"
    FORMAT_VERSION = 2,
    ROW_CELLS_LIMIT = 16,
    COLUMN_SLOTS = 64, // a column's row in event_columns is chunk * COLUMN_SLOTS + column
};

enum stored_kind {
    STORED_NUMBER,
    STORED_TEXT,
    STORED_ID,         // of a row in the table `about`
    STORED_CHOICE,     // below `about`
    STORED_EXPERIMENT, // not stored
};

struct value_schema {
    const char *name;
    enum stored_kind kind;
    unsigned about;
};

// A row struct is laid out as an array of these.
union cell {
    uint64_t number;
    const char *text;
};

struct table_schema {
    const char *name;
    size_t cell_count;
    struct value_schema cells[ROW_CELLS_LIMIT];
    bool is_in_every_file; // any other reads as empty where it is missing
};

extern const struct table_schema table_schemas[TABLE_COUNT];
extern const struct value_schema column_schemas[COLUMN_COUNT];

// Whether this release knows what a FACT_REQUIRES names: TABLE, TABLE.FIELD or events.COLUMN, and
// of an enumeration also the value.
bool schema_knows(const char *name, uint64_t value);
