// The shape of the catalog's tables and of the event columns, from which they are stored, checked
// and merged. docs/format.md describes the same for other readers.
#pragma once

#include "store/catalog.h"
#include "store/event.h"

enum {
    FORMAT_APPLICATION_ID = 0x6d6f626a, // "mobj"
    FORMAT_VERSION = 1,
    ROW_CELLS_LIMIT = 10,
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
};

// A table refers only to itself and to the tables before it.
extern const struct table_schema table_schemas[TABLE_COUNT];
extern const struct value_schema column_schemas[COLUMN_COUNT];
