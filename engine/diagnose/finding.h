// A finding and its evidence. Evidence is named values and small tables, so that one printer serves
// every kind. A finding owns all its text, which is printable.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "diagnose/kinds.h"

enum value_form {
    AS_NOTHING,
    AS_TEXT,
    AS_CODE, // lines of source, which text shows under the fix
    AS_COUNT,
    AS_ID,   // a number that is no amount, such as a thread's
    AS_TIME, // ns
    AS_ADDRESS,
    AS_SHARE, // 0 to 1
    AS_TRUTH,
};

struct value {
    enum value_form form;
    uint64_t number;
    double share;
    char *text;
};

#define NO_VALUE ((struct value){AS_NOTHING})
#define COUNT_VALUE(count) ((struct value){AS_COUNT, .number = (count)})
#define ID_VALUE(id) ((struct value){AS_ID, .number = (id)})
#define TIME_VALUE(time) ((struct value){AS_TIME, .number = (time)})
#define ADDRESS_VALUE(address) ((struct value){AS_ADDRESS, .number = (address)})
#define SHARE_VALUE(part) ((struct value){AS_SHARE, .share = (part)})
#define TRUTH_VALUE(truth) ((struct value){AS_TRUTH, .number = (truth)})

struct value text_value(char *text); // takes the text; NULL is no value

struct named_value {
    const char *name;
    struct value value;
};

enum {
    EXHIBIT_LEADING_ROWS = 12 // all that text shows
};

struct exhibit {
    const char *name, *title;   // without a title, only JSON has it
    const char *const *columns; // ends with NULL
    size_t column_count;
    ARRAY(struct value) cells; // row by row
};

struct finding {
    const struct finding_kind *kind;
    double time;  // what it costs, in ns or their like: findings are ranked by this
    double share; // that time, of the whole
    struct value address;
    char *object; // or NULL
    char *filter;
    struct text summary, advice;
    char *report_options; // with which `mobj report` shows the evidence under the filter
    char *trial;          // with which `mobj try` tests the fix, such as huge-pages; or NULL
    ARRAY(struct named_value) values;
    ARRAY(struct exhibit) exhibits;
};

typedef ARRAY(struct finding) finding_list;

void finding_add_value(struct finding *finding, const char *name, struct value value);
// The names must outlive the finding. Rows are added to the exhibit that was begun last.
void finding_begin_exhibit(struct finding *finding, const char *name, const char *title,
                           const char *const *columns);
void finding_add_row(struct finding *finding, const struct value *cells);
#define FINDING_ADD_ROW(finding, ...) finding_add_row(finding, (struct value[]){__VA_ARGS__})
void finding_deinit(struct finding *finding);
