#include "program/process/space.h"

#include "base/clock.h"
#include "base/text.h"
#include "program/live_process.h"
#include "store/facts.h"

#include <string.h>
#include <sys/uio.h>

#define REFRESH_PAUSE (5 * MILLISECOND)

enum {
    REFRESH_COST_RATIO = 100, // reading /proc takes at most one part in this many of the time
    MAPPINGS_BEFORE = 8,      // a module's code is no more mappings than this before its data,
    MAPPINGS_AFTER = 3,       // or after it
};

struct space *space_create(struct program *program, uint64_t process, uint32_t pid,
                           const char *name, uint64_t time) {
    struct space_row row = {.process = process, .started = time, .program = name};
    struct space *space = NEW(struct space);
    *space = (struct space){.program = program,
                            .id = catalog_add_space(program->catalog, &row),
                            .started = time,
                            .ended = NO_NUMBER,
                            .pid = pid};
    return space;
}

void space_drop_mappings(struct space *space) {
    ARRAY_EACH(mapping, &space->mappings)
        module_release(mapping->module);
    ARRAY_FREE(&space->mappings);
}

void space_destroy(struct space *space) {
    attachments_deinit(&space->attachments);
    space_drop_mappings(space);
    ARRAY_FREE(&space->runtimes);
    free(space);
}

uint64_t space_id(const struct space *space) {
    return space->id;
}

bool space_is_running(const struct space *space) {
    return space->program->live && space->pid && space->pid != NO_ID && space->ended == NO_NUMBER;
}

runtime_table space_runtimes(struct space *space) {
    if (space->runtimes.count && space->runtimes_age == space->code_changes)
        return space->runtimes.items;
    space->runtimes_age = space->code_changes;
    space->runtimes.count = 0;
    for (runtime_table runtime = space->program->modules.runtimes; *runtime; runtime++)
        if ((*runtime)->runs_in && (*runtime)->runs_in(space))
            ARRAY_PUSH(&space->runtimes, *runtime);
    ARRAY_PUSH(&space->runtimes, NULL);
    return space->runtimes.items;
}

size_t space_position(const struct space *space, uint64_t address) {
    return ARRAY_COUNT_LEADING(mapping, &space->mappings, mapping->end <= address);
}

static struct mapping *first_overlap(const struct space *space, uint64_t start, uint64_t last) {
    size_t position = space_position(space, start);
    if (position == space->mappings.count || space->mappings.items[position].start > last)
        return NULL;
    return &space->mappings.items[position];
}

struct mapping *space_find(const struct space *space, uint64_t address) {
    return first_overlap(space, address, address);
}

// A copy of part of a mapping, which uses its module too.
static struct mapping part_of(struct mapping mapping, uint64_t start, uint64_t end) {
    if (mapping.module)
        mapping.offset += start - mapping.start;
    mapping.start = start;
    mapping.end = end;
    mapping.row = 0;
    mapping.has_bias = false;
    module_retain(mapping.module);
    return mapping;
}

void space_copy_mappings(struct space *space, const struct space *original) {
    ARRAY_RESERVE(&space->mappings, original->mappings.count);
    ARRAY_EACH(mapping, &original->mappings)
        ARRAY_PUSH(&space->mappings, part_of(*mapping, mapping->start, mapping->end));
    space->heap_start = original->heap_start;
    space->code_changes++;
}

static void splice(struct space *space, const struct mapping *replacement) {
    uint64_t start = replacement->start, end = replacement->end;
    ARRAY_RESERVE(&space->mappings, space->mappings.count + 2);
    struct mapping *all = space->mappings.items, pieces[3];
    size_t first = space_position(space, start), after = first, count = 0;
    while (after < space->mappings.count && all[after].start < end)
        after++;
    if (first < after && all[first].start < start)
        pieces[count++] = part_of(all[first], all[first].start, start);
    pieces[count++] = *replacement;
    if (first < after && all[after - 1].end > end)
        pieces[count++] = part_of(all[after - 1], end, all[after - 1].end);
    space->code_changes += replacement->executable && replacement->module;
    for (size_t i = first; i < after; i++) {
        space->code_changes += all[i].executable && all[i].module;
        module_release(all[i].module);
    }
    if (first + count != after)
        memmove(all + first + count, all + after, (space->mappings.count - after) * sizeof *all);
    memcpy(all + first, pieces, count * sizeof *all);
    space->mappings.count += count - (after - first);
}

static enum mapping_kind kind_of(const struct mapping_report *report) {
    const char *path = report->path ?: "";
    if (!strcmp(path, "[heap]"))
        return MAPPING_HEAP;
    if (!strcmp(path, "[stack]"))
        return MAPPING_STACK;
    return !*path || !strcmp(path, "//anon") ? MAPPING_ANONYMOUS : MAPPING_FILE;
}

// `time` is NO_NUMBER for a mapping that exists now, whenever it was made.
void space_map(struct space *space, const struct mapping_report *report, uint64_t time) {
    if (report->start >= report->end)
        return;
    struct program *program = space->program;
    struct mapping mapping = {.start = report->start,
                              .end = report->end,
                              .kind = kind_of(report),
                              .executable = report->executable,
                              .shared = report->shared};
    const struct mapping *old = first_overlap(space, report->start, report->end - 1);
    mapping.holds_stack = old && old->holds_stack;
    if (mapping.kind == MAPPING_FILE) {
        mapping.offset = report->offset;
        mapping.module = module_acquire(&program->modules, report);
        if (report->executable)
            module_pin(mapping.module, space->pid, report,
                       time == NO_NUMBER ? NO_NUMBER : program_date(program, time));
    }
    splice(space, &mapping);
}

// /proc shows the present, which may be after an exec whose record has not come yet.
static bool shows_this_space(const struct maps_snapshot *snapshot, const struct space *space) {
    ARRAY_EACH(mapping, &space->mappings) {
        if (!mapping->executable || !mapping->module || !mapping->module->inode)
            continue;
        ARRAY_EACH(report, &snapshot->mappings)
            if (report->start <= mapping->start && mapping->start < report->end)
                return (uint32_t)report->inode == (uint32_t)mapping->module->inode;
        return false;
    }
    return true;
}

bool space_load(struct space *space, uint64_t address) {
    CLEANUP(maps_snapshot_deinit) struct maps_snapshot snapshot = {0};
    if (!procfs_read_maps(space->pid, &snapshot) || !shows_this_space(&snapshot, space))
        return false;
    ARRAY_EACH(report, &snapshot.mappings)
        if ((report->start <= address && address < report->end) ||
            !first_overlap(space, report->start, report->end - 1))
            space_map(space, report, NO_NUMBER);
    return true;
}

static struct mapping *refresh(struct space *space, uint64_t address) {
    if (address < PAGE_BYTES || address >> 56 || !space_is_running(space))
        return NULL;
    uint64_t began = monotonic_now();
    if (began < space->next_refresh)
        return NULL;
    space_load(space, address);
    struct mapping *mapping = space_find(space, address);
    uint64_t now = monotonic_now();
    uint64_t pause = max_u64(REFRESH_PAUSE, (now - began) * REFRESH_COST_RATIO);
    space->next_refresh = now + min_u64(pause, mapping ? REFRESH_PAUSE + now - began : SECOND);
    return mapping;
}

struct mapping *space_find_or_refresh(struct space *space, uint64_t address) {
    return space_find(space, address) ?: refresh(space, address);
}

struct mapping *space_find_code(struct space *space, uint64_t address) {
    struct mapping *mapping =
        space->last_code < space->mappings.count ? &space->mappings.items[space->last_code] : NULL;
    if (!mapping || address - mapping->start >= mapping->end - mapping->start)
        mapping = space_find(space, address);
    if (!mapping || !mapping->executable)
        mapping = refresh(space, address);
    if (!mapping || !mapping->executable)
        return NULL;
    space->last_code = (size_t)(mapping - space->mappings.items);
    if (mapping->module && !mapping->has_bias)
        mapping->bias = mapping_bias(mapping);
    mapping->has_bias = true;
    return mapping;
}

bool space_holds(struct space *space, uint64_t address) {
    return space_find_or_refresh(space, address);
}

bool space_has_code_at(const struct space *space, uint64_t address) {
    const struct mapping *mapping = space_find(space, address);
    return mapping && mapping->executable;
}

uint64_t space_shared_address(const struct space *space, uint64_t address,
                              const struct space *other) {
    const struct mapping *own = space_find(space, address);
    if (!own || !own->shared || !own->module)
        return 0;
    uint64_t offset = address - own->start + own->offset;
    ARRAY_EACH(mapping, &other->mappings)
        if (mapping->shared && mapping->module && mapping->module->inode == own->module->inode &&
            mapping->module->device == own->module->device &&
            offset - mapping->offset < mapping->end - mapping->start)
            return mapping->start + offset - mapping->offset;
    return 0;
}

bool space_is_agents_access(const struct space *space, uint64_t pc, uint64_t address) {
    const struct mapping *code = space_find(space, pc), *data = space_find(space, address);
    if (!code || !code->module || !code->module->is_agent || !data || !data->module)
        return false;
    return data->module->is_agent || starts_with(data->module->path, "/SYSV");
}

bool space_read(struct space *space, uint64_t address, void *bytes, size_t size) {
    struct iovec here = {bytes, size}, there = {(void *)(uintptr_t)address, size};
    return space_is_running(space) &&
           process_vm_readv((pid_t)space->pid, &here, 1, &there, 1, 0) == (ssize_t)size;
}

uint64_t mapping_bias(const struct mapping *mapping) {
    if (mapping->has_bias)
        return mapping->bias;
    const struct image *image = module_image(mapping->module);
    uint64_t shift = image ? image_code_shift(image, mapping->offset) : 0;
    return mapping->start - mapping->offset - shift;
}

bool mapping_is_generated(const struct mapping *mapping) {
    return !mapping->module || (mapping->module->is_memory && !module_image(mapping->module));
}

// Unmapping is not reported, so what lies there now must still look like the module's.
static bool holds_data_of(const struct mapping *code, const struct mapping *mapping,
                          uint64_t address) {
    if (!code->executable || !code->module)
        return false;
    if (mapping && mapping->module && mapping->module != code->module &&
        strcmp(mapping->module->path, code->module->path) != 0)
        return false;
    const struct image *image = module_image(code->module);
    uint64_t own = address - mapping_bias(code);
    const GElf_Phdr *segment = image ? image_segment(image, own) : NULL;
    return segment && (!mapping || mapping->module || own - segment->p_vaddr >= segment->p_filesz);
}

const struct mapping *space_find_owner(const struct space *space, const struct mapping *mapping,
                                       uint64_t address) {
    size_t position = space_position(space, address);
    size_t end = min_u64(position + MAPPINGS_AFTER + 1, space->mappings.count);
    for (size_t i = position - min_u64(position, MAPPINGS_BEFORE); i < end; i++)
        if (holds_data_of(&space->mappings.items[i], mapping, address))
            return &space->mappings.items[i];
    return NULL;
}

uint64_t program_date(const struct program *program, uint64_t time) {
    uint64_t origin = fact_number(program->catalog, 0, program->live ? FACT_START : FACT_DATE, 0);
    if (!origin)
        return NO_NUMBER;
    if (!program->live)
        return (origin + 1) * SECOND + time;
    struct timespec now;
    uint64_t age = monotonic_now() - origin - time;
    clock_gettime(CLOCK_REALTIME, &now);
    return (uint64_t)now.tv_sec * SECOND + now.tv_nsec - age;
}
