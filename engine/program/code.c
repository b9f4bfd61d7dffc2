#include "program/code.h"

#include "program/process/space.h"
#include "program/stack/jit.h"

enum {
    WINDOW_BYTES = 256, // on each side of an address whose function is unknown
    FUNCTION_LIMIT = 4 << 20,
    GENERATED_FUNCTION_LIMIT = 64 << 10, // these are read again for each sample
    RECENT_FUNCTIONS = 512,
    RECENT_BYTES = 128, // of code, for each of those
    CACHE_LIMIT = 16 << 20,
};

static void frame_window(struct code *code, uint64_t address, uint64_t low, uint64_t high) {
    uint64_t middle = address & -(uint64_t)WINDOW_BYTES;
    code->start = max_u64(low, middle - min_u64(middle, WINDOW_BYTES));
    code->end = middle + min_u64(high - middle, 2 * WINDOW_BYTES);
    code->is_function = false;
}

static const uint8_t *cached_bytes(struct module *module, uint64_t start, size_t size) {
    const struct map_entry *entry = map_find(&module->code, start, size);
    if (entry)
        return entry->pointer;
    AUTO_FREE uint8_t *bytes = allocate(size, 1);
    if (!image_read(module->image, start, bytes, size) || !module_is_intact(module))
        return NULL;
    if (module->set->code_bytes > CACHE_LIMIT)
        module_set_drop_code(module->set);
    module->set->code_bytes += size;
    return map_insert(&module->code, start, size, NULL)->pointer = TAKE(bytes);
}

// A search of a large table misses the cache at most of its steps.
static const struct symbol *function_at(struct module *module, uint64_t address) {
    static const struct attachment_kind kind = {RECENT_FUNCTIONS * sizeof(struct symbol)};
    struct symbol *recent = (struct symbol *)attach(&module->attachments, &kind) +
                            address / RECENT_BYTES % RECENT_FUNCTIONS;
    if (address - recent->start < recent->size)
        return recent;
    const struct symbol *found = symbols_find_code(&module->symbols, address);
    if (found)
        *recent = *found;
    return found;
}

static bool code_from_file(const struct mapping *mapping, uint64_t address, struct code *code) {
    struct module *module = mapping->module;
    uint64_t bias = mapping_bias(mapping), own = address - bias;
    const struct symbol *symbol = function_at(module, own);
    const GElf_Phdr *segment = image_segment(module->image, own);
    if (!segment || own - segment->p_vaddr >= segment->p_filesz)
        return false;
    if (symbol && symbol->size <= FUNCTION_LIMIT)
        *code = (struct code){
            .start = symbol->start, .end = symbol->start + symbol->size, .is_function = true};
    else
        frame_window(code, own, segment->p_vaddr, segment->p_vaddr + segment->p_filesz);
    if (code->end <= code->start)
        return false;
    code->bytes = cached_bytes(module, code->start, code->end - code->start);
    code->identity =
        hash_number(hash_number(hash_number(module->serial) + code->start) + code->end);
    code->link_start = code->start;
    code->start += bias;
    code->end += bias;
    return code->bytes;
}

static bool code_from_memory(struct space *space, const struct mapping *mapping, uint64_t address,
                             struct code *code) {
    if (!space_is_running(space))
        return false;
    struct symbol told;
    const struct symbol *symbol = NULL;
    if (mapping_is_generated(mapping))
        symbol = ASK_RUNTIMES(space_runtimes(space), find_generated, space, address, &told)
                     ? &told
                     : jit_find(space, address);
    if (symbol && symbol->size <= GENERATED_FUNCTION_LIMIT)
        *code = (struct code){
            .start = symbol->start, .end = symbol->start + symbol->size, .is_function = true};
    else
        frame_window(code, address, mapping->start, mapping->end);
    size_t size = code->end - code->start;
    uint8_t *copy = ARRAY_RESERVE(&space->program->code_copy, size);
    if (!space_read(space, code->start, copy, size))
        return false;
    code->bytes = copy;
    code->link_start = code->start;
    code->identity = hash_bytes(copy, size) + code->is_function;
    return true;
}

bool space_code(struct space *space, uint64_t address, struct code *code) {
    const struct architecture *architecture = space->program->architecture;
    const struct mapping *mapping = space_find_code(space, address);
    if (!mapping || !architecture)
        return false;
    if (!mapping->module || !module_symbols(mapping->module))
        return code_from_memory(space, mapping, address, code);
    return mapping->module->image->header.e_machine == architecture->elf_machine &&
           code_from_file(mapping, address, code);
}

bool space_read_constant(struct space *space, uint64_t address, void *bytes, size_t size) {
    const struct mapping *code = space_find_owner(space, space_find(space, address), address);
    if (!code)
        return false;
    const struct image *image = code->module->image;
    uint64_t own = address - mapping_bias(code);
    bool is_constant = !(image_segment(image, own)->p_flags & PF_W) ||
                       own - image->relocated.p_vaddr < image->relocated.p_memsz;
    return is_constant && image_read(image, own, bytes, size) && module_is_intact(code->module);
}
