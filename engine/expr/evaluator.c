#include "expr/evaluator.h"

#include "base/row_lists.h"
#include "base/simd.h"
#include "expr/bind.h"
#include "expr/bounds.h"
#include "expr/kernels.h"
#include "expr/value_tests.h"

#include <string.h>

enum {
    MASKS_AND_SHIFTS_LIMIT = 4 // that are looked through for a column
};

struct buffer {
    _Alignas(VECTOR_BYTES) uint64_t values[BATCH_ROWS];
    uint8_t known[BATCH_ROWS];
};

struct slot {           // a node's state
    struct range range; // in this chunk
    node_id same_as;    // itself, or the earlier node that it equals in this chunk
    bool is_needed;     // only while a schedule is made
    bool is_clause;     // only while the chunk is narrowed
    bool is_assumed;    // to be true, in this chunk
    bool is_zeroed;     // in its unknown rows
    uint64_t computed;  // when: a batch's serial, or the chunk's where the range is fixed
    enum column packed; // whose `bits` it is read from, once scheduled; or COLUMN_COUNT
    struct value_bits bits;
    struct buffer *buffer;
    const uint8_t *known;
};

struct schedule { // the nodes to compute for one output
    uint64_t chunk_serial;
    ARRAY(node_id) steps;
};

struct evaluator {
    const struct expr *expr;
    const struct kernels *kernels;
    struct chunk_reader *reader;
    const struct chunk_summary *chunk;
    struct slot *slots;
    struct schedule *schedules;
    uint64_t chunk_serial, batch_serial; // drawn from one count, so no two are equal
    const uint16_t *rows;                // NULL for a run
    size_t first, count;
};

struct evaluator *evaluator_create(const struct expr *expr, struct chunk_reader *reader) {
    struct evaluator *evaluator = NEW(struct evaluator);
    evaluator->expr = expr;
    evaluator->kernels = kernels_choose();
    evaluator->reader = reader;
    evaluator->slots = allocate(expr->graph.nodes.count + 1, sizeof *evaluator->slots);
    evaluator->schedules = allocate(expr->outputs.count + 1, sizeof *evaluator->schedules);
    return evaluator;
}

void evaluator_destroy(struct evaluator *evaluator) {
    if (!evaluator)
        return;
    for (size_t i = 0; i < evaluator->expr->graph.nodes.count; i++)
        free(evaluator->slots[i].buffer);
    for (size_t i = 0; i < evaluator->expr->outputs.count; i++)
        ARRAY_FREE(&evaluator->schedules[i].steps);
    free(evaluator->slots);
    free(evaluator->schedules);
    free(evaluator);
}

static struct range column_range(const struct chunk_summary *chunk, enum column column) {
    struct column_summary summary = chunk->columns[column];
    if (!summary.known)
        return RANGE_UNKNOWN;
    return (struct range){summary.min, summary.max, true, summary.known < chunk->rows};
}

static struct slot *slot_of(const struct evaluator *evaluator, node_id id) {
    return &evaluator->slots[evaluator->slots[id].same_as];
}

static void find_ranges(struct evaluator *evaluator) {
    const struct chunk_summary *summary = evaluator->chunk;
    const struct graph *graph = &evaluator->expr->graph;
    evaluator->chunk_serial = ++evaluator->batch_serial;
    for (node_id id = 0; id < graph->nodes.count; id++) {
        const struct node *node = graph_node(graph, id);
        struct range operands[3] = {0};
        for (int i = 0; i < operand_count(node->op); i++)
            operands[i] = slot_of(evaluator, node->operands[i])->range;
        struct slot *slot = &evaluator->slots[id];
        slot->range = slot->is_assumed        ? range_exactly(1)
                      : node->op == OP_COLUMN ? column_range(summary, (enum column)node->value)
                      : node->op == OP_EXPID  ? range_exactly(summary->experiment)
                                              : range_of(node, operands);
        int same = range_is_fixed(slot->range) ? -1 : operand_passed_through(node, operands);
        slot->same_as = same < 0 ? id : evaluator->slots[node->operands[same]].same_as;
    }
}

void evaluator_seek(struct evaluator *evaluator, size_t chunk) {
    evaluator->chunk = experiment_chunk(evaluator->expr->experiment, chunk);
    for (node_id id = 0; id < evaluator->expr->graph.nodes.count; id++)
        evaluator->slots[id].is_assumed = false;
    find_ranges(evaluator);
}

static struct slot *output_slot(const struct evaluator *evaluator, size_t output) {
    return slot_of(evaluator, evaluator->expr->outputs.items[output].root);
}

struct range evaluator_range(const struct evaluator *evaluator, size_t output) {
    return output_slot(evaluator, output)->range;
}

enum verdict evaluator_verdict(const struct evaluator *evaluator, size_t output) {
    struct range range = evaluator_range(evaluator, output);
    if (!range.max)
        return VERDICT_NEVER;
    return range.min && !range.may_be_unknown ? VERDICT_ALWAYS : VERDICT_SOMETIMES;
}

void evaluator_batch(struct evaluator *evaluator, size_t first, size_t count) {
    evaluator->batch_serial++;
    evaluator->rows = NULL;
    evaluator->first = first;
    evaluator->count = count;
}

void evaluator_batch_rows(struct evaluator *evaluator, const uint16_t *rows, size_t count) {
    bool is_run = count && (size_t)(rows[count - 1] - rows[0]) == count - 1;
    evaluator_batch(evaluator, is_run ? rows[0] : 0, count);
    evaluator->rows = is_run ? NULL : rows;
}

static bool takes_constant(const struct evaluator *evaluator, const struct node *node) {
    if (operand_count(node->op) != 2 || node->op == OP_BOTH || node->op == OP_EITHER)
        return false;
    return range_is_fixed(slot_of(evaluator, node->operands[1])->range);
}

static int vector_operands(const struct evaluator *evaluator, const struct node *node) {
    return operand_count(node->op) - takes_constant(evaluator, node);
}

static node_id left_of(const struct evaluator *evaluator, const struct node *node) {
    return evaluator->slots[node->operands[0]].same_as;
}

// The column of which the node is some bits, if the reader has its bytes. Else COLUMN_COUNT.
static enum column as_packed_bits(const struct evaluator *evaluator, node_id id,
                                  struct value_bits *bits) {
    *bits = WHOLE_VALUE;
    for (int depth = 0; depth <= MASKS_AND_SHIFTS_LIMIT; depth++) {
        const struct node *node = graph_node(&evaluator->expr->graph, id);
        if (node->op == OP_COLUMN)
            return chunk_reader_has_packed(evaluator->reader, (enum column)node->value)
                       ? (enum column)node->value
                       : COLUMN_COUNT;
        if (!takes_constant(evaluator, node) ||
            !value_bits_through(node->op, slot_of(evaluator, node->operands[1])->range.min, bits))
            break;
        id = left_of(evaluator, node);
    }
    return COLUMN_COUNT;
}

static struct error *test_clause(struct evaluator *evaluator, node_id id, uint64_t *bitmap) {
    const struct node *node = graph_node(&evaluator->expr->graph, id);
    if (node->op == OP_BOTH)
        for (int i = 0; i < 2; i++)
            slot_of(evaluator, node->operands[i])->is_clause = true;
    if (!takes_constant(evaluator, node))
        return NULL;
    struct value_bits bits;
    struct value_test test;
    enum column column = as_packed_bits(evaluator, left_of(evaluator, node), &bits);
    if (column == COLUMN_COUNT ||
        !value_test_of(bits, node->op, slot_of(evaluator, node->operands[1])->range.min, &test))
        return NULL;
    struct packed_column packed;
    TRY(chunk_reader_packed(evaluator->reader, column, &packed));
    column_test(packed, test, bitmap);
    evaluator->slots[id].is_assumed = true;
    return NULL;
}

struct error *evaluator_narrow(struct evaluator *evaluator, size_t output, uint64_t *bitmap) {
    struct slot *root = output_slot(evaluator, output);
    struct error *error = NULL;
    bool has_tested = false;
    root->is_clause = true;
    for (node_id id = root->same_as + 1; id--;) {
        struct slot *slot = &evaluator->slots[id];
        if (slot->is_clause && !range_is_fixed(slot->range) && !error)
            error = test_clause(evaluator, id, bitmap);
        slot->is_clause = false;
        has_tested |= slot->is_assumed;
    }
    if (has_tested)
        find_ranges(evaluator);
    return error;
}

// Lists the steps last first.
static void make_schedule(struct evaluator *evaluator, node_id root, struct schedule *schedule) {
    schedule->chunk_serial = evaluator->chunk_serial;
    schedule->steps.count = 0;
    evaluator->slots[root].is_needed = true;
    for (node_id id = root + 1; id--;) {
        struct slot *slot = &evaluator->slots[id];
        if (!slot->is_needed)
            continue;
        slot->is_needed = false;
        ARRAY_PUSH(&schedule->steps, id);
        if (!slot->buffer && !(slot->buffer = aligned_alloc(VECTOR_BYTES, sizeof *slot->buffer)))
            out_of_memory();
        if (range_is_fixed(slot->range))
            continue;
        slot->packed = as_packed_bits(evaluator, id, &slot->bits);
        const struct node *node = graph_node(&evaluator->expr->graph, id);
        for (int i = 0; slot->packed == COLUMN_COUNT && i < vector_operands(evaluator, node); i++)
            slot_of(evaluator, node->operands[i])->is_needed = true;
    }
}

static void fill(struct slot *slot) {
    for (size_t i = 0; i < BATCH_ROWS; i++)
        slot->buffer->values[i] = slot->range.min;
    slot->known = slot->range.may_be_known ? NULL : memset(slot->buffer->known, 0, BATCH_ROWS);
}

static struct error *read_column(struct evaluator *evaluator, enum column column,
                                 struct slot *slot) {
    uint8_t *known = slot->range.may_be_unknown ? slot->buffer->known : NULL;
    slot->known = known;
    if (evaluator->rows)
        return chunk_reader_gather(evaluator->reader, column, evaluator->rows, evaluator->count,
                                   slot->buffer->values, known);
    return chunk_reader_read(evaluator->reader, column, evaluator->first, evaluator->count,
                             slot->buffer->values, known);
}

static struct error *read_bits(struct evaluator *evaluator, struct slot *slot) {
    uint8_t *known = slot->range.may_be_unknown ? slot->buffer->known : NULL;
    slot->known = known;
    struct packed_column packed;
    TRY(chunk_reader_packed(evaluator->reader, slot->packed, &packed));
    column_decode(packed, slot->bits, evaluator->first, evaluator->rows, evaluator->count,
                  slot->buffer->values, known);
    return NULL;
}

static void run_kernel(const struct evaluator *evaluator, const struct node *node,
                       struct slot *slot) {
    struct step step = {
        .node = node,
        .count = evaluator->count,
        .right_is_constant = takes_constant(evaluator, node),
        .may_be_unknown = slot->range.may_be_unknown,
        .values = slot->buffer->values,
        .known = slot->buffer->known,
    };
    if (step.right_is_constant)
        step.constant = slot_of(evaluator, node->operands[1])->range.min;
    for (int i = 0; i < vector_operands(evaluator, node); i++) {
        const struct slot *operand = slot_of(evaluator, node->operands[i]);
        step.operands[i] = (struct vector){operand->buffer->values, operand->known};
    }
    slot->known = evaluator->kernels->run(&step);
}

static struct error *compute(struct evaluator *evaluator, node_id id) {
    struct slot *slot = &evaluator->slots[id];
    const struct node *node = graph_node(&evaluator->expr->graph, id);
    bool is_fixed = range_is_fixed(slot->range);
    uint64_t now = is_fixed ? evaluator->chunk_serial : evaluator->batch_serial;
    if (slot->computed == now)
        return NULL;
    if (is_fixed)
        fill(slot);
    else if (slot->packed != COLUMN_COUNT)
        TRY(read_bits(evaluator, slot));
    else if (node->op == OP_COLUMN)
        TRY(read_column(evaluator, (enum column)node->value, slot));
    else
        run_kernel(evaluator, node, slot);
    slot->is_zeroed = is_fixed || slot->packed != COLUMN_COUNT || node->op == OP_COLUMN;
    slot->computed = now;
    return NULL;
}

struct error *evaluator_get(struct evaluator *evaluator, size_t output, struct vector *vector) {
    struct slot *slot = output_slot(evaluator, output);
    struct schedule *schedule = &evaluator->schedules[output];
    if (schedule->chunk_serial != evaluator->chunk_serial)
        make_schedule(evaluator, slot->same_as, schedule);
    for (size_t step = schedule->steps.count; step--;)
        TRY(compute(evaluator, schedule->steps.items[step]));

    bool has_unknown = slot->known && memchr(slot->known, 0, evaluator->count);
    if (has_unknown && !slot->is_zeroed)
        evaluator->kernels->zero_unknown(slot->buffer->values, slot->known, evaluator->count);
    slot->is_zeroed = true;
    *vector = (struct vector){slot->buffer->values, has_unknown ? slot->known : NULL};
    return NULL;
}

struct error *evaluator_select(struct evaluator *evaluator, size_t output, uint16_t *rows,
                               size_t *count) {
    struct vector truth;
    TRY(evaluator_get(evaluator, output, &truth));
    if (!evaluator->rows) {
        *count = rows_of_values(truth.values, evaluator->count, evaluator->first, rows);
        return NULL;
    }
    uint16_t places[BATCH_ROWS]; // apart from `rows`, which may be the batch's own list
    *count = rows_of_values(truth.values, evaluator->count, 0, places);
    for (size_t i = 0; i < *count; i++)
        rows[i] = evaluator->rows[places[i]];
    return NULL;
}

struct range expr_range(const struct expr *expr, size_t output) {
    CLEANUP(evaluator_cleanup) struct evaluator *evaluator = evaluator_create(expr, NULL);
    size_t chunks = expr->experiment ? experiment_chunk_count(expr->experiment) : 0;
    struct range range = {0};
    for (size_t chunk = 0; chunk < chunks; chunk++) {
        evaluator_seek(evaluator, chunk);
        range = range_union(range, evaluator_range(evaluator, output));
    }
    return range;
}
