#include "program/data/heap.h"

#include "base/text.h"
#include "program/data/pointers.h"
#include "program/stack/frames.h"

#include <ctype.h>
#include <inttypes.h>

enum {
    REMEMBERED_LIMIT = 1 << 16, // blocks, and sites; then they are worked out afresh
    THIN_FUNCTION_BYTES = 128,
};

struct site {
    uint64_t row;
    struct type *element; // what an allocator was asked for
    struct type *result;  // what the caller took it as
};

struct block {
    uint64_t row;
    struct type *type;
    struct typed_object last; // that a variable pointed to in it
};

struct heap_names {
    struct map site_index, block_index; // to a place in the arrays
    ARRAY(struct site) sites;
    ARRAY(struct block) blocks;
};

struct heap_names *heap_names_create(void) {
    return NEW(struct heap_names);
}

void heap_names_forget_types(struct heap_names *names) {
    map_deinit(&names->site_index);
    map_deinit(&names->block_index);
    ARRAY_FREE(&names->sites);
    ARRAY_FREE(&names->blocks);
}

void heap_names_destroy(struct heap_names *names) {
    heap_names_forget_types(names);
    free(names);
}

// Such as xmalloc, g_malloc0_n, PyMem_RawCalloc and sqlite3MallocZero, but not malloc_test.
static bool ends_like_allocator(const char *function) {
    static const char *const stems[] = {"malloc", "calloc",       "realloc",      "zalloc",
                                        "valloc", "memalign",     "strdup",       "strndup",
                                        "memdup", "alignedalloc", "reallocarray", "xpalloc"};
    static const char *const tails[] = {"",      "n",     "zero",    "raw",
                                        "rawnn", "array", "aligned", "ordie"};
    AUTO_FREE char *letters = copy_string(function);
    size_t length = 0;
    for (const unsigned char *next = (const unsigned char *)function; *next && *next != '<'; next++)
        if (isalpha(*next))
            letters[length++] = (char)tolower(*next);
    for (size_t i = 0; i < COUNT_OF(tails); i++) {
        letters[length] = '\0';
        if (!ends_with(letters, tails[i]))
            continue;
        AUTO_FREE char *head = copy_substring(letters, length - strlen(tails[i]));
        for (size_t j = 0; j < COUNT_OF(stems); j++)
            if (ends_with(head, stems[j]))
                return true;
    }
    return false;
}

bool is_allocator_name(const char *function) {
    return STARTS_WITH_ANY(function, "operator new",
                           "std::", "__gnu_cxx::", "alloc::", "<alloc::", "core::", "<core::",
                           "<std::", "<T as alloc::", "hashbrown::", "<hashbrown::", "__rust_",
                           "__rdl_", "__rustc::", "_obstack_", "__libc_alloc_buffer",
                           "AllocateHeap") || // the last is the JVM's
           strstr(function, "::operator new") ||
           ends_like_allocator(function);
}

// The innermost frame at a call that is not an allocator's, or 0. `instruction` gets the call.
static uint64_t calling_frame(struct space *space, uint64_t return_address, uint64_t *instruction) {
    struct catalog *catalog = space->program->catalog;
    const struct mapping *mapping = space_find_code(space, return_address - 1);
    if (mapping && mapping->module && mapping->module->is_agent)
        return 0;
    *instruction = space_instruction(space, mapping, return_address - 1);
    uint64_t id = catalog_instruction(catalog, *instruction)->frame;
    for (; id; id = catalog_frame(catalog, id)->inlined_into)
        if (!is_allocator_name(
                catalog_function(catalog, catalog_frame(catalog, id)->function)->name))
            break;
    return id;
}

static const char *function_of(const struct catalog *catalog, uint64_t frame) {
    return catalog_function(catalog, catalog_frame(catalog, frame)->function)->name;
}

static bool is_unnamed(const struct catalog *catalog, const struct instruction_row *call) {
    const char *module = file_name_of(catalog_module(catalog, call->module)->path);
    const char *function = function_of(catalog, call->frame);
    return starts_with(function, module) && starts_with(function + strlen(module), "+0x");
}

// In a stripped library, only its caller can show that such a function is a wrapper.
static bool may_be_hidden_wrapper(const struct catalog *catalog, uint64_t instruction) {
    const struct instruction_row *call = catalog_instruction(catalog, instruction);
    return call->code_end && call->code_end - call->code_start <= THIN_FUNCTION_BYTES &&
           is_unnamed(catalog, call);
}

static bool is_call_by_allocator(struct space *space, uint64_t return_address) {
    const struct catalog *catalog = space->program->catalog;
    uint64_t instruction = 0;
    calling_frame(space, return_address, &instruction);
    return ends_like_allocator(
        function_of(catalog, catalog_instruction(catalog, instruction)->frame));
}

bool space_is_allocator_wrapper(struct space *space, uint64_t return_address) {
    uint64_t instruction;
    return !calling_frame(space, return_address, &instruction) ||
           may_be_hidden_wrapper(space->program->catalog, instruction);
}

static uint64_t site_row(struct catalog *catalog, uint64_t frame_id, uint64_t instruction_id) {
    const struct frame_row *frame = catalog_frame(catalog, frame_id);
    const struct line_row *line = catalog_line(catalog, frame->line);
    const struct instruction_row *call = catalog_instruction(catalog, instruction_id);
    const char *function = catalog_function(catalog, frame->function)->name;
    const char *module = file_name_of(catalog_module(catalog, call->module)->path);
    const char *source = file_name_of(catalog_source(catalog, line->source)->path);
    AUTO_FREE char *place = frame->line ? format_string("%s:%" PRIu64, source, line->number)
                                        : format_string("%s+0x%" PRIx64, module, call->address + 1);

    AUTO_FREE char *name =
        is_unnamed(catalog, call) ? copy_string(place) : format_string("%s (%s)", function, place);
    return catalog_intern_site(catalog, &(struct site_row){name, frame_id});
}

static struct site describe_site(struct space *space, const struct heap_block *block) {
    struct catalog *catalog = space->program->catalog;
    struct site site = {0};
    uint64_t instruction = 0, frame = 0;
    for (size_t i = 0; i < block->chain_length && !frame; i++) {
        frame = calling_frame(space, block->chain[i], &instruction);
        if (frame && i + 1 < block->chain_length && may_be_hidden_wrapper(catalog, instruction) &&
            is_call_by_allocator(space, block->chain[i + 1]))
            frame = 0;
        site.element = site.element ?: allocator_type(space, block->chain[i]);
        if (frame)
            site.result = result_type(space, block->chain[i]);
    }
    if (!frame && instruction) { // the chain ends among wrappers, so the outermost must do
        frame = catalog_instruction(catalog, instruction)->frame;
        while (catalog_frame(catalog, frame)->inlined_into)
            frame = catalog_frame(catalog, frame)->inlined_into;
    }
    site.row = frame ? site_row(catalog, frame, instruction) : 0;
    return site;
}

static struct site find_site(struct space *space, const struct heap_block *block) {
    struct heap_names *names = space->program->heap_names;
    if (!block->chain_length)
        return (struct site){0};
    uint64_t chain = hash_bytes(block->chain, block->chain_length * sizeof *block->chain);
    bool added;
    struct map_entry *entry =
        map_insert(&names->site_index, chain + space->code_changes, space->id, &added);
    if (added) {
        entry->number = names->sites.count;
        ARRAY_PUSH(&names->sites, describe_site(space, block));
    }
    return names->sites.items[entry->number];
}

static bool fills(const struct type *type, const struct heap_block *block) {
    return type && block->size >= type->size && block->size % type->size == 0;
}

static struct block *find_block(struct space *space, const struct heap_block *block,
                                const struct site *site) {
    struct heap_names *names = space->program->heap_names;
    uint64_t key = hash_number(hash_number(space->id) + block->serial) + block->size;
    bool added;
    struct map_entry *entry =
        map_insert(&names->block_index, key + site->row, block->start, &added);
    if (added) {
        entry->number = names->blocks.count;
        ARRAY_PUSH(&names->blocks, {.type = fills(site->element, block) ? site->element : NULL});
    }
    return &names->blocks.items[entry->number];
}

// A block's row is changed in place as its type is learned, so that it stays one block.
static void store_block(struct space *space, const struct heap_block *block, uint64_t site,
                        struct block *known) {
    struct catalog *catalog = space->program->catalog;
    struct block_row row = {.space = space->id,
                            .start = block->start,
                            .size = block->size,
                            .site = site,
                            .type = type_row(catalog, known->type),
                            .serial = block->serial};
    if (!known->row)
        known->row = catalog_add_block(catalog, &row);
    else if (catalog_block(catalog, known->row)->type != row.type)
        catalog_replace(catalog, TABLE_BLOCKS, known->row, &row);
}

static void name_object(struct catalog *catalog, struct typed_object object, bool is_element,
                        struct data_access access, struct datum_row *datum) {
    uint64_t offset = access.address - object.start;
    struct type *type = type_payload(object.type, &offset);
    AUTO_FREE char *elements =
        is_element && !type->members.count ? format_string("%s[]", type->name) : NULL;
    name_field(catalog, type, elements ?: type->name, offset, access.size, datum);
}

// A chunk of a pool starts with a link to the next, or ends in an array declared with one element.
static bool looks_like_header(const struct type *type) {
    AUTO_FREE char *link = format_string("%s *", type->name);
    ARRAY_EACH(member, &type->members)
        if (!strcmp(member->type->name, link))
            return true;
    const struct type *last =
        type->members.count ? type->members.items[type->members.count - 1].type : NULL;
    return last && last->element && last->size <= last->element->size;
}

// Takes `type` as the block's when it says more than what is known.
static void offer_type(struct block *known, struct type *type, const struct heap_block *block) {
    if (!type || (known->type && type->size <= known->type->size) || !fills(type, block))
        return;
    if (type->size == block->size || !looks_like_header(type))
        known->type = type;
}

// One object in a larger block may be a header or a member, but two of one struct make an array.
static void learn_from(struct block *known, struct typed_object object,
                       const struct heap_block *block) {
    if (!object.type || (object.start - block->start) % object.type->size)
        return;
    bool is_second = object.type == known->last.type && object.start != known->last.start;
    if (object.fills_block || object.type->size == block->size ||
        (is_second && object.type->members.count))
        offer_type(known, object.type, block);
    known->last = object;
}

// The block's type gives way to a struct that the code sees there and that is no part of it.
static struct typed_object settle(struct type *whole, struct typed_object object,
                                  const struct heap_block *block, uint64_t address) {
    if (!whole)
        return object;
    struct typed_object element = {whole, address - (address - block->start) % whole->size};
    bool disagrees = object.type && object.type->members.count &&
                     (object.start < element.start ||
                      !type_contains(whole, object.start - element.start, object.type));
    return disagrees ? object : element;
}

static uint64_t name_block(struct space *space, const struct heap_block *block,
                           struct typed_object object, struct data_access access,
                           struct datum_row *datum) {
    struct heap_names *names = space->program->heap_names;
    if (names->blocks.count + names->sites.count > REMEMBERED_LIMIT)
        heap_names_forget_types(names);
    struct site site = find_site(space, block);
    struct block *known = find_block(space, block, &site);
    if (!site.element) {
        offer_type(known, site.result, block);
        learn_from(known, object, block);
    }
    object = settle(known->type, object, block, access.address);
    if (!object.type && site.result &&
        (access.address - block->start < site.result->size || type_is_open_ended(site.result)))
        object = (struct typed_object){site.result, block->start};
    if (object.type)
        name_object(space->program->catalog, object, block->size > object.type->size, access,
                    datum);
    datum->site = site.row;
    store_block(space, block, site.row, known);
    return known->row;
}

// A lock is known by its address, which only a block can give a name.
static uint64_t holder_of_lock(struct space *space, struct typed_object object) {
    struct catalog *catalog = space->program->catalog;
    struct block_row row = {.space = space->id,
                            .start = object.start,
                            .size = object.type->size,
                            .type = type_row(catalog, object.type)};
    return catalog_intern_block(catalog, &row);
}

uint64_t name_dynamic_data(struct space *space, const struct data_clues *clues,
                           struct data_access access, struct datum_row *datum) {
    struct typed_object object = clues->is_lock
                                     ? find_object_with_lock(space, clues, access.address)
                                     : find_pointed_object(space, clues, access.pc, access.address);
    if (clues->block)
        return name_block(space, clues->block, object, access, datum);
    if (!object.type || !object.type->members.count)
        return 0;
    name_object(space->program->catalog, object, false, access, datum);
    return clues->is_lock ? holder_of_lock(space, object) : 0;
}
