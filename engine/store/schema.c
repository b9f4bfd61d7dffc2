#include "store/schema.h"

#include "base/text.h"

#include <string.h>

_Static_assert(sizeof(const char *) == sizeof(uint64_t), "mobj needs a 64-bit machine");

// clang-format off
#define NUMBER(name) {#name, STORED_NUMBER}
#define TEXT(name) {#name, STORED_TEXT}
#define ID(name, table) {#name, STORED_ID, TABLE_##table}
#define CHOICE(name, count) {#name, STORED_CHOICE, count}
#define EXPERIMENT {"experiment", STORED_EXPERIMENT}
#define CELLS(row, ...) sizeof(struct row##_row) / sizeof(union cell), {__VA_ARGS__}
#define CORE_TABLE(name, ...) {#name, CELLS(__VA_ARGS__), .is_in_every_file = true}
#define TABLE(name, ...) {#name, CELLS(__VA_ARGS__)} // one that version 1 did not have
// clang-format on

const struct table_schema table_schemas[TABLE_COUNT] = {
    [TABLE_FACTS] = CORE_TABLE(facts, fact, EXPERIMENT, TEXT(name), TEXT(text), NUMBER(number)),
    [TABLE_CPUS] = CORE_TABLE(cpus, cpu, EXPERIMENT, NUMBER(cpuid), NUMBER(core), NUMBER(socket),
                              NUMBER(node)),
    [TABLE_CACHES] = CORE_TABLE(caches, cache, EXPERIMENT, NUMBER(level), NUMBER(size),
                                NUMBER(line_size), NUMBER(ways), NUMBER(sets)),
    [TABLE_COUNTERS] = CORE_TABLE(counters, counter, TEXT(name), TEXT(event)),
    [TABLE_SYSCALLS] = TABLE(syscalls, syscall, TEXT(name)),
    [TABLE_PROCESSES] = CORE_TABLE(processes, process, EXPERIMENT, NUMBER(pid),
                                   ID(parent, PROCESSES), NUMBER(started), TEXT(name)),
    [TABLE_SPACES] = CORE_TABLE(spaces, space, EXPERIMENT, ID(process, PROCESSES), NUMBER(started),
                                TEXT(program)),
    [TABLE_THREADS] = CORE_TABLE(threads, thread, EXPERIMENT, ID(process, PROCESSES), NUMBER(tid),
                                 NUMBER(thrid), NUMBER(started), NUMBER(ended), TEXT(name)),
    [TABLE_MAPPINGS] =
        CORE_TABLE(mappings, mapping, ID(space, SPACES), NUMBER(start), NUMBER(end), NUMBER(offset),
                   NUMBER(device), NUMBER(inode), NUMBER(shared), TEXT(path)),
    [TABLE_MODULES] = CORE_TABLE(modules, module, TEXT(path), TEXT(build_id), TEXT(hint)),
    [TABLE_SOURCES] = CORE_TABLE(sources, source, TEXT(path), NUMBER(hash)),
    [TABLE_LINES] = CORE_TABLE(lines, line, ID(source, SOURCES), NUMBER(number)),
    [TABLE_FUNCTIONS] =
        CORE_TABLE(functions, function, ID(module, MODULES), TEXT(name), ID(line, LINES)),
    [TABLE_FRAMES] = CORE_TABLE(frames, frame, ID(function, FUNCTIONS), ID(line, LINES),
                                ID(inlined_into, FRAMES)),
    [TABLE_INSTRUCTIONS] =
        CORE_TABLE(instructions, instruction, ID(module, MODULES), NUMBER(address),
                   ID(frame, FRAMES), NUMBER(code_start), NUMBER(code_end)),
    [TABLE_STACKS] = CORE_TABLE(stacks, stack, ID(caller, STACKS), ID(instruction, INSTRUCTIONS)),
    [TABLE_TYPES] = CORE_TABLE(types, type, TEXT(name), CHOICE(kind, TYPE_KIND_COUNT), NUMBER(size),
                               ID(element, TYPES), NUMBER(signature)),
    [TABLE_MEMBERS] = CORE_TABLE(members, member, ID(owner, TYPES), ID(type, TYPES), TEXT(name),
                                 NUMBER(bit_offset), NUMBER(bit_size), NUMBER(is_base)),
    [TABLE_FIELDS] =
        CORE_TABLE(fields, field, TEXT(name), ID(type, TYPES), NUMBER(offset), NUMBER(size)),
    [TABLE_REGIONS] = CORE_TABLE(regions, region, CHOICE(kind, REGION_KIND_COUNT), TEXT(name)),
    [TABLE_VARIABLES] = CORE_TABLE(variables, variable, ID(module, MODULES), TEXT(name),
                                   NUMBER(size), ID(type, TYPES), NUMBER(is_thread_local)),
    [TABLE_SITES] = CORE_TABLE(sites, site, TEXT(name), ID(frame, FRAMES)),
    [TABLE_DATA] = CORE_TABLE(data, datum, ID(region, REGIONS), ID(variable, VARIABLES),
                              ID(type, TYPES), ID(field, FIELDS), ID(site, SITES)),
    [TABLE_BLOCKS] = CORE_TABLE(blocks, block, ID(space, SPACES), NUMBER(start), NUMBER(size),
                                ID(variable, VARIABLES), ID(site, SITES), ID(type, TYPES),
                                NUMBER(serial), TEXT(name)),
};

const struct value_schema column_schemas[COLUMN_COUNT] = {
    [COLUMN_KIND] = CHOICE(kind, KIND_COUNT),
    [COLUMN_TSTAMP] = NUMBER(tstamp),
    [COLUMN_THREAD] = ID(thread, THREADS),
    [COLUMN_SPACE] = ID(space, SPACES),
    [COLUMN_CPUID] = NUMBER(cpuid),
    [COLUMN_PERIOD] = NUMBER(period),
    [COLUMN_FLAGS] = NUMBER(flags),
    [COLUMN_COUNTER] = ID(counter, COUNTERS),
    [COLUMN_PC] = NUMBER(pc),
    [COLUMN_STACK] = ID(stack, STACKS),
    [COLUMN_VADDR] = NUMBER(vaddr),
    [COLUMN_PADDR] = NUMBER(paddr),
    [COLUMN_ORIGIN] = CHOICE(origin, ORIGIN_COUNT),
    [COLUMN_REASON] = CHOICE(reason, REASON_COUNT),
    [COLUMN_ACCESS] = CHOICE(access, 2 * ACCESS_ATOMIC),
    [COLUMN_SIZE] = NUMBER(size),
    [COLUMN_MAPPING] = ID(mapping, MAPPINGS),
    [COLUMN_DATUM] = ID(datum, DATA),
    [COLUMN_BLOCK] = ID(block, BLOCKS),
    [COLUMN_WEIGHT] = NUMBER(weight),
    [COLUMN_MEM_SRC] = NUMBER(mem_src),
    [COLUMN_LEVEL] = CHOICE(level, LEVEL_COUNT),
    [COLUMN_OUTCOME] = NUMBER(outcome),
    [COLUMN_PAGESIZE] = NUMBER(pagesize),
    [COLUMN_PAGE_NODE] = NUMBER(page_node),
    [COLUMN_EVT_TIME] = NUMBER(evt_time),
    [COLUMN_WAIT_TIME] = NUMBER(wait_time),
    [COLUMN_WAIT_KIND] = CHOICE(wait_kind, WAIT_KIND_COUNT),
    [COLUMN_SYSCALL] = ID(syscall, SYSCALLS),
    [COLUMN_KERNEL_LOCK] = CHOICE(kernel_lock, KERNEL_LOCK_COUNT),
    [COLUMN_HOLDER] = ID(holder, THREADS),
    [COLUMN_HOLDER_SEEN] = CHOICE(holder_seen, SEEN_COUNT),
    [COLUMN_WAITER] = ID(waiter, THREADS),
    [COLUMN_WAITER_STACK] = ID(waiter_stack, STACKS),
    [COLUMN_BLAME_STATE] = CHOICE(blame_state, BLAME_STATE_COUNT),
    [COLUMN_THREADS_RUNNING] = NUMBER(threads_running),
    [COLUMN_PATTERN] = CHOICE(pattern, PATTERN_COUNT),
    [COLUMN_STRIDE] = NUMBER(stride),
    [COLUMN_TURNS] = NUMBER(turns),
    [COLUMN_GOROUTINE] = NUMBER(goroutine),
};

static bool has_value(const struct value_schema *schemas, size_t count, const char *name,
                      uint64_t value) {
    for (const struct value_schema *schema = schemas; schema < schemas + count; schema++)
        if (!strcmp(schema->name, name))
            return schema->kind != STORED_CHOICE || value < schema->about;
    return false;
}

bool schema_knows(const char *name, uint64_t value) {
    if (starts_with(name, "events."))
        return has_value(column_schemas, COLUMN_COUNT, strchr(name, '.') + 1, value);
    for (const struct table_schema *table = table_schemas; table < table_schemas + TABLE_COUNT;
         table++) {
        if (!starts_with(name, table->name))
            continue;
        const char *rest = name + strlen(table->name);
        if (!*rest || (*rest == '.' && has_value(table->cells, table->cell_count, rest + 1, value)))
            return true;
    }
    return false;
}
