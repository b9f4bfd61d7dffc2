#include "program/data/data.h"

#include "program/data/heap.h"
#include "program/data/sites.h"
#include "program/data/variables.h"
#include "program/live_process.h"

#include <inttypes.h>

static uint64_t region_row(struct catalog *catalog, enum region_kind kind, const char *name) {
    return catalog_intern_region(catalog, &(struct region_row){kind, name});
}

// The kernel reports the first growth of the heap as plain anonymous memory.
static bool is_heap(struct space *space, const struct mapping *mapping) {
    if (mapping->kind != MAPPING_ANONYMOUS)
        return mapping->kind == MAPPING_HEAP;
    if (!space->heap_start && space_is_running(space))
        space->heap_start = procfs_heap_start(space->pid);
    if (space->heap_start >= mapping->start && space->heap_start < mapping->end)
        return true;
    return ASK_RUNTIMES(space_runtimes(space), is_heap, space, mapping);
}

static uint64_t mapping_row(struct space *space, struct mapping *mapping) {
    static const char *const paths[] = {
        [MAPPING_ANONYMOUS] = "", [MAPPING_HEAP] = "[heap]", [MAPPING_STACK] = "[stack]"};
    if (mapping->row)
        return mapping->row;
    const struct module *module = mapping->module;
    enum mapping_kind kind = is_heap(space, mapping) ? MAPPING_HEAP : mapping->kind;
    struct mapping_row row = {.space = space->id,
                              .start = mapping->start,
                              .end = mapping->end,
                              .offset = mapping->offset,
                              .device = module ? module->device : 0,
                              .inode = module ? module->inode : 0,
                              .shared = mapping->shared,
                              .path = module ? module->path : paths[kind]};
    return mapping->row = catalog_intern_mapping(space->program->catalog, &row);
}

// The zeroed end of a module's data is anonymous memory, but it is known as part of the module.
static uint64_t zeroed_data_row(struct space *space, const struct mapping *mapping,
                                const struct static_place *place, uint64_t address) {
    const GElf_Phdr *segment = image_segment(place->module->image, address - place->bias);
    uint64_t segment_start = place->bias + segment->p_vaddr;
    struct mapping_row row = {.space = space->id,
                              .start = max_u64(mapping->start, segment_start),
                              .end = min_u64(mapping->end, segment_start + segment->p_memsz),
                              .path = place->module->path};
    row.offset = segment->p_offset + row.start - segment_start;
    return catalog_intern_mapping(space->program->catalog, &row);
}

static uint64_t mapping_region(struct space *space, struct mapping *mapping) {
    struct catalog *catalog = space->program->catalog;
    if (mapping->region)
        return mapping->region;
    const struct module *module = mapping->module;
    if (is_heap(space, mapping))
        return mapping->region = region_row(catalog, REGION_HEAP, "heap");
    if (module && !module->is_memory)
        return mapping->region = region_row(catalog, REGION_FILE, module->path);
    const char *name = mapping->shared ? "shared anonymous" : "anonymous";
    if (module && (starts_with(module->path, "/memfd:") || module->path[0] == '['))
        name = module->path;
    return mapping->region = region_row(catalog, REGION_ANONYMOUS, name);
}

static uint64_t stack_region(struct catalog *catalog, uint32_t tid) {
    char name[32];
    snprintf(name, sizeof name, "stack of thread %" PRIu32, tid);
    return region_row(catalog, REGION_STACK, name);
}

static bool is_on_stack(const struct thread *thread, uint64_t address) {
    return thread->stack_low <= address && address < thread->stack_high;
}

// The region of the stack that holds the address, or 0.
static uint64_t find_stack(struct thread *thread, const struct mapping *mapping, uint64_t address) {
    struct catalog *catalog = thread_space(thread)->program->catalog;
    struct thread *owner = is_on_stack(thread, address) ? thread : NULL;
    if (!owner && mapping && mapping->kind == MAPPING_STACK)
        return stack_region(catalog, thread_pid(thread));
    if (!owner && mapping && mapping->holds_stack)
        ARRAY_EACH(other, &thread->process->threads)
            if (!thread_has_ended(*other) && is_on_stack(*other, address))
                owner = *other;
    if (owner && !owner->stack_region)
        owner->stack_region = stack_region(catalog, owner->tid);
    return owner ? owner->stack_region : 0;
}

// Returns the variable's id in TABLE_BLOCKS, or 0.
static uint64_t name_static(struct space *space, const struct static_place *place,
                            struct data_access access, struct datum_row *datum) {
    struct catalog *catalog = space->program->catalog;
    datum->region = place->is_thread_local
                        ? region_row(catalog, REGION_ANONYMOUS, "thread-local storage")
                        : region_row(catalog, REGION_FILE, place->module->path);
    const struct variable *variable = place->variable;
    if (!variable)
        return 0;
    datum->variable = variable_row(place);
    struct variable_row row = *catalog_variable(catalog, datum->variable);
    if (variable->type)
        name_field(catalog, variable->type, row.name, access.address - place->start, access.size,
                   datum);
    struct block_row block = {.space = space->id,
                              .start = place->start,
                              .size = row.size,
                              .variable = datum->variable,
                              .type = row.type};
    return catalog_intern_block(catalog, &block);
}

// Such a lock is made of several words, which become one mutex at the variable's start.
static bool name_known_lock(struct space *space, const struct static_place *place,
                            struct datum_row *datum, struct event *event) {
    struct catalog *catalog = space->program->catalog;
    const char *name = place->variable ? lock_in_variable(space->program->modules.runtimes,
                                                          place->variable->symbol->name)
                                       : NULL;
    if (!name)
        return false;
    struct variable_row variable = {module_row(place->module), name, .size = 1};
    datum->region = region_row(catalog, REGION_FILE, place->module->path);
    datum->variable = catalog_intern_variable(catalog, &variable);
    struct block_row block = {space->id, place->start, variable.size, datum->variable};
    event_set_id(event, COLUMN_BLOCK, catalog_intern_block(catalog, &block));
    event_set(event, COLUMN_VADDR, place->start);
    event_set(event, COLUMN_WAIT_KIND, WAIT_MUTEX);
    event_unset(event, COLUMN_PADDR);
    return true;
}

static uint64_t dynamic_region(struct thread *thread, struct mapping *mapping,
                               const struct heap_block *block, uint64_t address) {
    struct space *space = thread_space(thread);
    uint64_t stack = find_stack(thread, mapping, address);
    if (stack)
        return stack;
    // malloc gives a large block a mapping of its own, but starts it after a header.
    if (block && block->start % PAGE_BYTES)
        return region_row(space->program->catalog, REGION_HEAP, "heap");
    return mapping ? mapping_region(space, mapping) : 0;
}

static void name_user_data(struct thread *thread, const struct data_clues *clues,
                           struct data_access access, struct datum_row *datum,
                           struct event *event) {
    struct space *space = thread_space(thread);
    struct mapping *mapping = space_find_or_refresh(space, access.address);
    struct static_place place;
    bool is_static = find_static(space, mapping, access.address, &place);
    if (mapping)
        event_set_id(event, COLUMN_MAPPING,
                     is_static && !mapping->module
                         ? zeroed_data_row(space, mapping, &place, access.address)
                         : mapping_row(space, mapping));
    if (is_static && event_has(event, COLUMN_WAIT_KIND) &&
        name_known_lock(space, &place, datum, event))
        return;
    if (is_static || find_thread_local(thread, access.address, &place)) {
        event_set_id(event, COLUMN_BLOCK, name_static(space, &place, access, datum));
        return;
    }
    datum->region = dynamic_region(thread, mapping, clues->block, access.address);
    uint64_t block = 0;
    if (!ASK_RUNTIMES(space_runtimes(space), name_data, thread, clues, &access, datum, &block))
        block = name_dynamic_data(space, clues, access, datum);
    event_set_id(event, COLUMN_BLOCK, block);
}

void thread_name_data(struct thread *thread, const struct data_clues *clues, struct event *event) {
    if (!event_has(event, COLUMN_VADDR))
        return;
    struct space *space = thread_space(thread);
    struct catalog *catalog = space->program->catalog;
    struct data_access access = {.pc = event_get(event, COLUMN_PC, 0),
                                 .address = event->values[COLUMN_VADDR],
                                 .size = event_get(event, COLUMN_SIZE, 0),
                                 .stride = event_get(event, COLUMN_STRIDE, 0),
                                 .time = event_get(event, COLUMN_TSTAMP, NO_NUMBER)};
    struct data_clues checked = clues ? *clues : (struct data_clues){0};
    if (checked.block && access.address - checked.block->start >= checked.block->size)
        checked.block = NULL;
    checked.is_lock = event_get(event, COLUMN_ORIGIN, ORIGIN_EXACT) == ORIGIN_LOCK &&
                      event_get(event, COLUMN_WAIT_KIND, WAIT_FUTEX) != WAIT_JOIN;
    struct datum_row datum = {0};
    if (access.address >> 63)
        datum.region = region_row(catalog, REGION_KERNEL, "kernel");
    else
        name_user_data(thread, &checked, access, &datum, event);
    if (datum.region || datum.type || datum.site)
        event_set_id(event, COLUMN_DATUM, catalog_intern_datum(catalog, &datum));
}

bool space_is_allocator_wrapper(struct space *space, uint64_t return_address) {
    return may_allocate_for_caller(space, return_address);
}
