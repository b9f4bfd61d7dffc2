// A plain model of the query engine: random events and expressions, evaluated one event at a time.
// It shares no code with the engine, which sees only the text of each expression.
#pragma once

#include "base/array.h"
#include "base/text.h"
#include "store/event.h"

enum {
    REFERENCE_THREADS = 3000,
    REFERENCE_FIRST_TID = 500,
    REFERENCE_NODES = 256,
};

struct reference_event {
    struct event event;
    uint64_t expid;
};

typedef ARRAY(struct reference_event) reference_events;

// Appends `count` events. Each call picks its own manner for each column: absent, constant, narrow
// or wide, with or without gaps.
void reference_add_events(reference_events *events, size_t count, uint64_t expid, uint64_t *seed);

struct maybe {
    uint64_t value;
    bool known;
};

struct reference_expression { // a zeroed one is empty
    struct reference_node {
        int operation;
        uint64_t number;
        size_t operands[3];
    } nodes[REFERENCE_NODES];
    size_t count;
    struct text text;
};

// Its constants are often values that the events have, so that comparisons go both ways.
void reference_invent(struct reference_expression *expression, int depth, bool is_condition,
                      const reference_events *events, uint64_t *seed);
// Masks and shifts of one column; as a condition, clauses that mostly compare those with constants.
void reference_invent_on_bits(struct reference_expression *expression, bool is_condition,
                              const reference_events *events, uint64_t *seed);
struct maybe reference_evaluate(const struct reference_expression *expression,
                                const struct reference_event *event);

// What the event adds to a metric; for `longest`, its candidate.
uint64_t reference_amount(const char *metric, const struct event *event);
