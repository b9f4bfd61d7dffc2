#include "support/reference.h"

#include "support/unit.h"

#include <inttypes.h>
#include <string.h>

static const struct {
    enum column column;
    uint64_t least, count; // a count of 0 is any number
} domains[] = {
    {COLUMN_KIND, 0, KIND_COUNT},
    {COLUMN_TSTAMP, 0, 90000000000},
    {COLUMN_THREAD, 1, REFERENCE_THREADS},
    {COLUMN_CPUID, 0, 200},
    {COLUMN_PERIOD, 0, 100000},
    {COLUMN_FLAGS, 0, 8},
    {COLUMN_COUNTER, 1, 2},
    {COLUMN_VADDR, 0, 0},
    {COLUMN_PADDR, 0, UINT64_C(1) << 36},
    {COLUMN_PC, 0, 0},
    {COLUMN_ACCESS, 0, 4},
    {COLUMN_SIZE, 1, 64},
    {COLUMN_WEIGHT, 0, 1000},
    {COLUMN_EVT_TIME, 1, 4},
    {COLUMN_WAIT_TIME, 1, 4},
    {COLUMN_WAIT_KIND, 0, WAIT_KIND_COUNT},
    {COLUMN_WAITER, 1, REFERENCE_THREADS},
    {COLUMN_BLAME_STATE, 0, BLAME_STATE_COUNT},
    {COLUMN_THREADS_RUNNING, 0, 5},
};

static uint64_t draw(uint64_t *seed, uint64_t count) {
    return count ? random_below(seed, count) : random_next(seed);
}

static void fill_column(struct reference_event *events, size_t count, size_t domain,
                        uint64_t *seed) {
    enum column column = domains[domain].column;
    uint64_t gaps_in_8 = (uint64_t[]){0, 0, 0, 1, 4, 8}[random_below(seed, 6)];
    uint64_t all = domains[domain].count, start = draw(seed, all), manner = random_below(seed, 4);
    uint64_t spread = manner == 0 ? 1 : UINT64_C(1) << random_below(seed, 64);
    uint64_t stride = UINT64_C(1) << 3 * random_below(seed, 3);
    if (!all && !random_below(seed, 4))
        start = -(uint64_t)2; // so that some values are -1, and the rest wrap
    for (size_t i = 0; i < count; i++) {
        uint64_t value = manner == 3 ? draw(seed, all) : start + stride * draw(seed, spread);
        if (column == COLUMN_KIND || random_below(seed, 8) >= gaps_in_8)
            event_set(&events[i].event, column,
                      domains[domain].least + (all ? value % all : value));
    }
}

void reference_add_events(reference_events *events, size_t count, uint64_t expid, uint64_t *seed) {
    for (size_t i = 0; i < count; i++)
        ARRAY_PUSH(events, (struct reference_event){.expid = expid});
    for (size_t domain = 0; domain < COUNT_OF(domains); domain++)
        fill_column(events->items + events->count - count, count, domain, seed);
}

static const struct {
    const char *name;
    enum column column;
} leaves[] = {
    {"VADDR", COLUMN_VADDR},     {"PADDR", COLUMN_PADDR}, {"TSTAMP", COLUMN_TSTAMP},
    {"CPUID", COLUMN_CPUID},     {"TID", COLUMN_THREAD},  {"WEIGHT", COLUMN_WEIGHT},
    {"PC", COLUMN_PC},           {"SIZE", COLUMN_SIZE},   {"(KIND+1)", COLUMN_KIND},
    {"IS_STORE", COLUMN_ACCESS}, {"EXPID", COLUMN_COUNT},
};

enum operation {
    ADD,
    SUBTRACT,
    MULTIPLY,
    DIVIDE,
    REMAINDER,
    BIT_AND,
    BIT_OR,
    BIT_XOR,
    SHIFT_LEFT,
    SHIFT_RIGHT,
    NEGATE,
    COMPLEMENT,
    POPCOUNT,
    PARITY,
    MIDDLE_BITS,
    CHOICE,
    LESS, // from here on, conditions
    AT_MOST,
    GREATER,
    AT_LEAST,
    EQUAL,
    UNEQUAL,
    BOTH,
    EITHER,
    NOT,
    IS_KNOWN,
    IN_SET,
    CONSTANT,
    LEAF,
};

// Each @ is an operand.
static const char *const spellings[] = {
    [ADD] = "(@+@)",
    [SUBTRACT] = "(@-@)",
    [MULTIPLY] = "(@*@)",
    [DIVIDE] = "(@/@)",
    [REMAINDER] = "(@%@)",
    [BIT_AND] = "(@&@)",
    [BIT_OR] = "(@|@)",
    [BIT_XOR] = "(@^@)",
    [SHIFT_LEFT] = "(@<<@)",
    [SHIFT_RIGHT] = "(@>>@)",
    [NEGATE] = "(-@)",
    [COMPLEMENT] = "(~@)",
    [POPCOUNT] = "POPCOUNT(@)",
    [PARITY] = "PARITY(@)",
    [MIDDLE_BITS] = "BITS(@,17,3)",
    [CHOICE] = "(@?@:@)",
    [LESS] = "(@<@)",
    [AT_MOST] = "(@<=@)",
    [GREATER] = "(@>@)",
    [AT_LEAST] = "(@>=@)",
    [EQUAL] = "(@==@)",
    [UNEQUAL] = "(@!=@)",
    [BOTH] = "(@&&@)",
    [EITHER] = "(@||@)",
    [NOT] = "(!@)",
    [IS_KNOWN] = "KNOWN(@)",
    [IN_SET] = "(@ IN (1,3,40..99,4096..0xffffffffff))",
};

static struct maybe known(uint64_t value) {
    return (struct maybe){value, true};
}

static const struct maybe unknown = {0, false};

static struct maybe leaf_value(size_t leaf, const struct reference_event *event) {
    enum column column = leaves[leaf].column;
    if (column == COLUMN_COUNT)
        return known(event->expid);
    if (!event_has(&event->event, column))
        return unknown;
    uint64_t value = event->event.values[column];
    if (column == COLUMN_KIND) // plain KIND would sort by its labels
        return known(value + 1);
    if (column == COLUMN_ACCESS)
        return known((value & ACCESS_STORE) != 0);
    return known(column == COLUMN_THREAD ? REFERENCE_FIRST_TID + value : value);
}

static struct maybe combine(enum operation operation, uint64_t a, uint64_t b) {
    switch (operation) {
    case ADD:
        return known(a + b);
    case SUBTRACT:
        return known(a - b);
    case MULTIPLY:
        return known(a * b);
    case DIVIDE:
        return b ? known(a / b) : unknown;
    case REMAINDER:
        return b ? known(a % b) : unknown;
    case BIT_AND:
        return known(a & b);
    case BIT_OR:
        return known(a | b);
    case BIT_XOR:
        return known(a ^ b);
    case SHIFT_LEFT:
        return known(b < 64 ? a << b : 0);
    case SHIFT_RIGHT:
        return known(b < 64 ? a >> b : 0);
    case NEGATE:
        return known(-a);
    case COMPLEMENT:
        return known(~a);
    case POPCOUNT:
        return known(__builtin_popcountll(a));
    case PARITY:
        return known(__builtin_parityll(a));
    case MIDDLE_BITS:
        return known(a >> 3 & 0x7fff);
    case LESS:
        return known(a < b);
    case AT_MOST:
        return known(a <= b);
    case GREATER:
        return known(a > b);
    case AT_LEAST:
        return known(a >= b);
    case EQUAL:
        return known(a == b);
    case UNEQUAL:
        return known(a != b);
    case NOT:
        return known(!a);
    default:
        return known(a == 1 || a == 3 || (a >= 40 && a <= 99) || (a >= 4096 && a <= 0xffffffffff));
    }
}

static struct maybe evaluate(const struct reference_expression *expression, size_t index,
                             const struct reference_event *event) {
    const struct reference_node *node = &expression->nodes[index];
    if (node->operation == CONSTANT)
        return known(node->number);
    if (node->operation == LEAF)
        return leaf_value(node->number, event);
    struct maybe a = evaluate(expression, node->operands[0], event);
    if (node->operation == IS_KNOWN)
        return known(a.known && a.value != UINT64_MAX);
    if (node->operation == CHOICE)
        return a.known ? evaluate(expression, node->operands[a.value ? 1 : 2], event) : unknown;
    struct maybe b = node->operands[1] ? evaluate(expression, node->operands[1], event) : known(0);
    if (node->operation == BOTH || node->operation == EITHER) {
        bool decisive = node->operation == EITHER;
        if ((a.known && !!a.value == decisive) || (b.known && !!b.value == decisive))
            return known(decisive);
        return a.known && b.known ? known(!decisive) : unknown;
    }
    return a.known && b.known ? combine(node->operation, a.value, b.value) : unknown;
}

struct maybe reference_evaluate(const struct reference_expression *expression,
                                const struct reference_event *event) {
    return evaluate(expression, 0, event);
}

struct invention {
    struct reference_expression *expression;
    const reference_events *events;
    uint64_t *seed;
};

static size_t add_constant(const struct invention *invention, uint64_t number) {
    struct reference_expression *expression = invention->expression;
    text_format(&expression->text, "%" PRIu64, number);
    expression->nodes[expression->count] = (struct reference_node){CONSTANT, number};
    return expression->count++;
}

// A constant to go with the operand `left`.
static uint64_t invent_constant(const struct invention *invention, enum operation operation,
                                size_t left) {
    static const uint64_t usual[] = {0,  1,    2,       3,          7,         63,
                                     64, 1000, 0x7ffc0, 1000000000, INT64_MAX, UINT64_MAX};
    uint64_t *seed = invention->seed;
    if (operation == SHIFT_LEFT || operation == SHIFT_RIGHT)
        return random_below(seed, 67);
    if (operation < LESS && random_below(seed, 4))
        return usual[random_below(seed, COUNT_OF(usual))];
    const reference_events *events = invention->events;
    return evaluate(invention->expression, left, &events->items[random_below(seed, events->count)])
        .value;
}

static size_t invent(const struct invention *invention, int depth, bool is_condition) {
    struct reference_expression *expression = invention->expression;
    uint64_t *seed = invention->seed;
    size_t index = expression->count++, operand = 0;
    struct reference_node *node = &expression->nodes[index];
    if (depth <= 0 || (!is_condition && !random_below(seed, 5))) {
        *node = (struct reference_node){LEAF, random_below(seed, COUNT_OF(leaves))};
        text_add(&expression->text, leaves[node->number].name);
        return index;
    }
    enum operation operation = is_condition
                                   ? LESS + random_below(seed, CONSTANT - LESS)
                                   : random_below(seed, random_below(seed, 4) ? LESS : CONSTANT);
    *node = (struct reference_node){(int)operation};
    bool takes_conditions = operation == BOTH || operation == EITHER || operation == NOT;
    for (const char *letter = spellings[operation]; *letter; letter++) {
        if (*letter != '@') {
            text_append(&expression->text, letter, 1);
            continue;
        }
        bool is_constant = operand && !takes_conditions && random_below(seed, 3);
        node->operands[operand] =
            is_constant
                ? add_constant(invention, invent_constant(invention, operation, node->operands[0]))
                : invent(invention, depth - 1,
                         takes_conditions || (operation == CHOICE && !operand));
        operand++;
    }
    return index;
}

void reference_invent(struct reference_expression *expression, int depth, bool is_condition,
                      const reference_events *events, uint64_t *seed) {
    invent(&(struct invention){expression, events, seed}, depth, is_condition);
}

static size_t add_operation(const struct invention *invention, enum operation operation) {
    struct reference_expression *expression = invention->expression;
    expression->nodes[expression->count] = (struct reference_node){(int)operation};
    return expression->count++;
}

// `operation` on a leaf under `depth` masks and shifts, with a constant on its right.
static size_t invent_on_bits(const struct invention *invention, enum operation operation,
                             uint64_t depth) {
    struct reference_expression *expression = invention->expression;
    uint64_t *seed = invention->seed;
    size_t index = add_operation(invention, operation),
           *operands = expression->nodes[index].operands;
    text_add(&expression->text, "(");
    operands[0] =
        depth ? invent_on_bits(invention, random_below(seed, 2) ? BIT_AND : SHIFT_RIGHT, depth - 1)
              : invent(invention, 0, false);
    text_append(&expression->text, spellings[operation] + 2,
                strcspn(spellings[operation] + 2, "@"));
    uint64_t constant = random_next(seed) >> random_below(seed, 64);
    if (operation == SHIFT_RIGHT)
        constant = random_below(seed, 1 + random_below(seed, 66));
    else if (random_below(seed, 4))
        constant = invent_constant(invention, operation, operands[0]);
    operands[1] = add_constant(invention, constant);
    text_add(&expression->text, ")");
    return index;
}

static size_t invent_clauses(const struct invention *invention, uint64_t more) {
    uint64_t *seed = invention->seed;
    if (!more && !random_below(seed, 5))
        return invent(invention, 1, true);
    if (!more)
        return invent_on_bits(invention, LESS + random_below(seed, BOTH - LESS),
                              random_below(seed, 4));
    size_t index = add_operation(invention, BOTH);
    invention->expression->nodes[index].operands[0] = invent_clauses(invention, 0);
    text_add(&invention->expression->text, "&&");
    invention->expression->nodes[index].operands[1] = invent_clauses(invention, more - 1);
    return index;
}

void reference_invent_on_bits(struct reference_expression *expression, bool is_condition,
                              const reference_events *events, uint64_t *seed) {
    struct invention invention = {expression, events, seed};
    if (is_condition)
        invent_clauses(&invention, random_below(seed, 3));
    else
        invent_on_bits(&invention, SHIFT_RIGHT, random_below(seed, 3));
}

static uint64_t wait_amount(const char *metric, const struct event *event) {
    if (!(event_get(event, COLUMN_FLAGS, 0) & FLAG_WAIT))
        return 0;
    uint64_t period = event_get(event, COLUMN_PERIOD, 1);
    uint64_t slice = event_get(event, COLUMN_EVT_TIME, 0);
    uint64_t whole = event_get(event, COLUMN_WAIT_TIME, 0);
    uint64_t kind = event_get(event, COLUMN_WAIT_KIND, WAIT_FUTEX);
    if (kind == WAIT_CONDITION || kind == WAIT_JOIN)
        return !strcmp(metric, "idle") ? slice * period : 0;
    if (!strcmp(metric, "sync"))
        return slice * period;
    if (!strcmp(metric, "waits"))
        return slice == whole ? period : 0;
    return !strcmp(metric, "longest") ? whole : 0;
}

uint64_t reference_amount(const char *metric, const struct event *event) {
    uint64_t kind = event->values[COLUMN_KIND], period = event_get(event, COLUMN_PERIOD, 1);
    uint64_t access = event_get(event, COLUMN_ACCESS, 0),
             weight = event_get(event, COLUMN_WEIGHT, 0);
    bool is_sample = kind == KIND_CLOCK || kind == KIND_MEMORY || kind == KIND_COUNTER;
    if (!strcmp(metric, "events"))
        return 1;
    if (!strcmp(metric, "samples"))
        return is_sample;
    if (!strcmp(metric, "loads"))
        return is_sample && (access & ACCESS_LOAD);
    if (!strcmp(metric, "stores"))
        return is_sample && (access & ACCESS_STORE);
    if (!strcmp(metric, "weight"))
        return weight;
    if (!strcmp(metric, "cpu"))
        return kind == KIND_CLOCK ? period : 0;
    if (!strcmp(metric, "mem") && kind == KIND_CLOCK)
        return access ? period : 0;
    if (!strcmp(metric, "mem"))
        return kind == KIND_MEMORY ? max_u64(weight, 1) * period : 0;
    if (!strcmp(metric, "blocked"))
        return kind == KIND_BLOCKED ? event_get(event, COLUMN_EVT_TIME, 0) * period : 0;
    if (!strcmp(metric, "preempted"))
        return kind == KIND_PREEMPTED ? event_get(event, COLUMN_EVT_TIME, 0) * period : 0;
    if (!strcmp(metric, "blame"))
        return kind == KIND_BLAME ? period : 0;
    if (!strcmp(metric, "faults"))
        return kind == KIND_FAULT ? period : 0;
    if (!strcmp(metric, "contentions"))
        return kind == KIND_CONTENTION ? period : 0;
    if (!strcmp(metric, "watched"))
        return kind == KIND_WATCH ? period : 0;
    if (!strcmp(metric, "wakes"))
        return kind == KIND_WAKE ? period : 0;
    uint64_t running = event_get(event, COLUMN_THREADS_RUNNING, 0);
    if (!strcmp(metric, "critical"))
        return kind == KIND_CLOCK && running ? period / running : 0;
    if (!strcmp(metric, "cycles"))
        return event_get(event, COLUMN_COUNTER, 0) == 2 ? period : 0;
    return wait_amount(metric, event);
}
