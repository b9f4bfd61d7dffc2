// Each token as operations on columns and on lookups in the catalog.
#include "expr/bind.h"

#include "store/facts.h"

enum {
    CPUS_LIMIT = 65536
};

struct binder {
    struct graph *graph;
    const struct experiment *experiment;
    const struct catalog *catalog;
};

static node_id column(struct binder *binder, enum column column) {
    return graph_leaf(binder->graph, OP_COLUMN, column);
}

static node_id unknown(struct binder *binder) {
    return graph_leaf(binder->graph, OP_UNKNOWN, 0);
}

static node_id or_else(struct binder *binder, node_id value, node_id fallback) {
    return graph_choose(binder->graph, graph_unary(binder->graph, OP_KNOWN, value), value,
                        fallback);
}

static node_id has_bit(struct binder *binder, enum column bits, uint64_t bit) {
    node_id word = column(binder, bits);
    if (bits == COLUMN_FLAGS)
        word = or_else(binder, word, graph_constant(binder->graph, 0));
    return graph_with(binder->graph, OP_UNEQUAL, graph_with(binder->graph, OP_AND, word, bit), 0);
}

static uint64_t *unknown_entries(size_t count) {
    uint64_t *entries = allocate(count, sizeof *entries);
    for (size_t i = 0; i < count; i++)
        entries[i] = NO_NUMBER;
    return entries;
}

// Takes the entries.
static node_id look_up(struct binder *binder, node_id index, uint64_t *entries, size_t count) {
    CLEANUP(lookup_cleanup) struct lookup *lookup = lookup_create(entries, NULL, count);
    return graph_lookup(binder->graph, OP_LOOKUP, index, lookup);
}

static size_t row_count(const struct binder *binder, enum catalog_table table) {
    return catalog_last_id(binder->catalog, table) + 1;
}

static uint64_t of_stack(const struct catalog *catalog, enum token_id token, uint64_t stack) {
    uint64_t id = catalog_stack(catalog, stack)->instruction;
    return code_key(catalog, token, id,
                    catalog_frame(catalog, catalog_instruction(catalog, id)->frame));
}

static uint64_t of_datum(const struct catalog *catalog, enum token_id token, uint64_t id) {
    const struct datum_row *datum = catalog_datum(catalog, id);
    switch (token) {
    case TOKEN_DOBJ:
        return datum->variable;
    case TOKEN_REGION:
        return datum->region;
    case TOKEN_DATA_TYPE:
        return datum->type;
    case TOKEN_DATA_FIELD:
        return datum->field;
    default:
        return datum->site;
    }
}

static node_id bind_program_id(struct binder *binder, enum token_id token) {
    bool is_code = tokens[token].column == COLUMN_STACK;
    size_t count = row_count(binder, is_code ? TABLE_STACKS : TABLE_DATA);
    uint64_t *entries = unknown_entries(count);
    for (uint64_t row = 1; row < count; row++) {
        uint64_t id = (is_code ? of_stack : of_datum)(binder->catalog, token, row);
        entries[row] = id ? id : NO_NUMBER;
    }
    return look_up(binder, column(binder, tokens[token].column), entries, count);
}

static node_id bind_thread(struct binder *binder, enum token_id token) {
    size_t count = row_count(binder, TABLE_THREADS);
    bool is_uid = token != TOKEN_TID && token != TOKEN_THRID;
    uint64_t *entries = is_uid ? thread_uids(binder->catalog) : unknown_entries(count);
    for (uint64_t row = 1; !is_uid && row < count; row++) {
        const struct thread_row *thread = catalog_thread(binder->catalog, row);
        entries[row] = token == TOKEN_TID ? thread->tid : thread->thrid;
    }
    return look_up(binder, column(binder, tokens[token].column), entries, count);
}

static node_id through_process(struct binder *binder, enum column owner,
                               const uint64_t *by_process) {
    size_t count = row_count(binder, owner == COLUMN_THREAD ? TABLE_THREADS : TABLE_SPACES);
    uint64_t *entries = unknown_entries(count);
    for (uint64_t row = 1; row < count; row++)
        entries[row] =
            by_process[owner == COLUMN_THREAD ? catalog_thread(binder->catalog, row)->process
                                              : catalog_space(binder->catalog, row)->process];
    return look_up(binder, column(binder, owner), entries, count);
}

static node_id bind_process(struct binder *binder, enum token_id token) {
    AUTO_FREE uint64_t *by_process = process_uids(binder->catalog);
    for (uint64_t row = 1; token == TOKEN_PID && row < row_count(binder, TABLE_PROCESSES); row++)
        by_process[row] = catalog_process(binder->catalog, row)->pid;
    node_id by_thread = through_process(binder, COLUMN_THREAD, by_process);
    return or_else(binder, by_thread, through_process(binder, COLUMN_SPACE, by_process));
}

// The entries are laid out by CPU, then by experiment, after the one for a CPU past the last.
static node_id bind_topology(struct binder *binder, enum token_id token) {
    uint64_t files = experiment_file_count(binder->experiment), cpus = 0;
    for (uint64_t row = 1; row < row_count(binder, TABLE_CPUS); row++)
        if (catalog_cpu(binder->catalog, row)->cpuid < CPUS_LIMIT)
            cpus = max_u64(cpus, catalog_cpu(binder->catalog, row)->cpuid + 1);
    uint64_t *entries = unknown_entries(cpus * files + 1);
    for (uint64_t row = 1; row < row_count(binder, TABLE_CPUS); row++) {
        const struct cpu_row *cpu = catalog_cpu(binder->catalog, row);
        if (cpu->cpuid < cpus && cpu->experiment >= 1 && cpu->experiment <= files)
            entries[cpu->cpuid * files + cpu->experiment] = token == TOKEN_HW_CORE     ? cpu->core
                                                            : token == TOKEN_HW_SOCKET ? cpu->socket
                                                                                       : cpu->node;
    }
    struct graph *graph = binder->graph;
    node_id cpu = column(binder, COLUMN_CPUID), expid = graph_leaf(graph, OP_EXPID, 0);
    node_id index = graph_binary(graph, OP_ADD, graph_with(graph, OP_MULTIPLY, cpu, files), expid);
    node_id is_listed = graph_with(graph, OP_LESS, cpu, cpus);
    return look_up(binder, graph_choose(graph, is_listed, index, unknown(binder)), entries,
                   cpus * files + 1);
}

static node_id bind_raw_clock(struct binder *binder) {
    size_t count = experiment_file_count(binder->experiment) + 1;
    uint64_t *starts = unknown_entries(count);
    for (uint64_t expid = 1; expid < count; expid++)
        starts[expid] = fact_number(binder->catalog, expid, FACT_START, NO_NUMBER);
    node_id start = look_up(binder, graph_leaf(binder->graph, OP_EXPID, 0), starts, count);
    return graph_binary(binder->graph, OP_ADD, column(binder, COLUMN_TSTAMP), start);
}

// For each shared mapping: its BACKING, or what turns its addresses into file offsets.
static node_id of_shared_mapping(struct binder *binder, enum token_id token) {
    size_t count = row_count(binder, TABLE_MAPPINGS);
    uint64_t *entries = unknown_entries(count);
    CLEANUP(map_deinit) struct map files = {0};
    CLEANUP(map_deinit) struct map devices = {0};
    for (uint64_t row = 1; row < count; row++) {
        const struct mapping_row *mapping = catalog_mapping(binder->catalog, row);
        if (mapping->shared != 1 || !mapping->inode || mapping->inode == NO_NUMBER)
            continue;
        uint64_t experiment = catalog_space(binder->catalog, mapping->space)->experiment;
        bool added;
        struct map_entry *device = map_insert(&devices, experiment, mapping->device, &added);
        device->number = added ? devices.count : device->number;
        struct map_entry *file = map_insert(&files, device->number, mapping->inode, &added);
        file->number = added ? row_count(binder, TABLE_SPACES) + files.count : file->number;
        entries[row] = token == TOKEN_BACKING ? file->number : mapping->offset - mapping->start;
    }
    return look_up(binder, column(binder, COLUMN_MAPPING), entries, count);
}

static node_id bind_backing(struct binder *binder, enum token_id token) {
    node_id shared = of_shared_mapping(binder, token);
    if (token == TOKEN_BACKING)
        return or_else(binder, shared, column(binder, COLUMN_SPACE));
    node_id shift = or_else(binder, shared, graph_constant(binder->graph, 0));
    return graph_binary(binder->graph, OP_ADD, column(binder, COLUMN_VADDR), shift);
}

static node_id bind_access_kind(struct binder *binder) {
    struct graph *graph = binder->graph;
    node_id kind =
        graph_with(graph, OP_AND, column(binder, COLUMN_ACCESS), ACCESS_LOAD | ACCESS_STORE);
    node_id is_atomic = has_bit(binder, COLUMN_ACCESS, ACCESS_ATOMIC);
    kind = graph_choose(graph, is_atomic, graph_constant(graph, ACCESS_KIND_ATOMIC), kind);
    node_id is_spin = has_bit(binder, COLUMN_FLAGS, FLAG_SPIN);
    return graph_choose(graph, is_spin, graph_constant(graph, ACCESS_KIND_SPIN), kind);
}

// VADDR, but for the kernel's page of clock data: a loop that polls the time waits on no lock.
static node_id lockable_address(struct binder *binder) {
    size_t count = row_count(binder, TABLE_MAPPINGS);
    uint64_t *entries = unknown_entries(count);
    for (uint64_t row = 1; row < count; row++)
        if (starts_with(catalog_mapping(binder->catalog, row)->path, "[vvar"))
            entries[row] = 1;
    node_id in_clock = look_up(binder, column(binder, COLUMN_MAPPING), entries, count);
    return graph_choose(binder->graph, graph_unary(binder->graph, OP_KNOWN, in_clock),
                        unknown(binder), column(binder, COLUMN_VADDR));
}

static node_id bind_lock(struct binder *binder) {
    struct graph *graph = binder->graph;
    node_id is_lock = graph_unary(graph, OP_KNOWN, column(binder, COLUMN_WAIT_KIND));
    is_lock =
        graph_binary(graph, OP_EITHER, is_lock,
                     graph_with(graph, OP_EQUAL, column(binder, COLUMN_KIND), KIND_CONTENTION));
    is_lock = graph_binary(graph, OP_EITHER, is_lock, has_bit(binder, COLUMN_FLAGS, FLAG_SPIN));
    is_lock =
        graph_binary(graph, OP_EITHER, is_lock, has_bit(binder, COLUMN_ACCESS, ACCESS_ATOMIC));
    return graph_choose(graph, is_lock, lockable_address(binder), unknown(binder));
}

static const uint64_t truth_bits[TOKEN_COUNT] = {
    [TOKEN_IS_LOAD] = ACCESS_LOAD,         [TOKEN_IS_STORE] = ACCESS_STORE,
    [TOKEN_IS_ATOMIC] = ACCESS_ATOMIC,     [TOKEN_IS_OUTSIDE_MEM] = FLAG_OUTSIDE_MEM,
    [TOKEN_IS_REMOTE] = OUTCOME_REMOTE,    [TOKEN_IS_TLB_MISS] = OUTCOME_TLB_MISS,
    [TOKEN_IS_KERNEL] = FLAG_KERNEL,       [TOKEN_IS_SPIN] = FLAG_SPIN,
    [TOKEN_IS_WAIT] = FLAG_WAIT,           [TOKEN_IS_BROADCAST] = FLAG_BROADCAST,
    [TOKEN_IS_ESTIMATED] = FLAG_ESTIMATED, [TOKEN_IS_POLLED] = FLAG_POLLED,
};

node_id token_bind(struct graph *graph, const struct experiment *experiment, enum token_id token) {
    struct binder *binder = &(struct binder){graph, experiment, experiment_catalog(experiment)};
    enum column source = tokens[token].column;
    switch (token) {
    case TOKEN_HW_CORE:
    case TOKEN_HW_SOCKET:
    case TOKEN_HW_NODE:
        return bind_topology(binder, token);
    case TOKEN_PID:
    case TOKEN_PROCESS_UID:
        return bind_process(binder, token);
    case TOKEN_TID:
    case TOKEN_THRID:
    case TOKEN_THREAD_UID:
    case TOKEN_HOLDER_UID:
    case TOKEN_WAITER_UID:
        return bind_thread(binder, token);
    case TOKEN_BACKING:
    case TOKEN_BACKING_ADDR:
        return bind_backing(binder, token);
    case TOKEN_ATSTAMP:
        return bind_raw_clock(binder);
    case TOKEN_EXPID:
        return graph_leaf(graph, OP_EXPID, 0);
    case TOKEN_ACCESS_KIND:
        return bind_access_kind(binder);
    case TOKEN_SOBJ:
        return bind_lock(binder);
    case TOKEN_STACK_ID:
        return column(binder, COLUMN_STACK);
    default:
        break;
    }
    if (token == TOKEN_IS_HITM)
        return graph_choose(binder->graph, has_bit(binder, source, OUTCOME_HITM_UNTOLD),
                            unknown(binder), has_bit(binder, source, OUTCOME_HITM));
    if (truth_bits[token])
        return has_bit(binder, source, truth_bits[token]);
    if (source == COLUMN_STACK || source == COLUMN_DATUM)
        return bind_program_id(binder, token);
    return source == COLUMN_COUNT ? unknown(binder) : column(binder, source);
}
