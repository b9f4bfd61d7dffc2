#include "isa/decoder.h"

#include "base/memory.h"
#include "isa/sweep.h"

#include <stdlib.h>
#include <string.h>

#define MAX_FOOTPRINT (16u << 20)

const struct isa *isa_named(const char *name) {
    if (!strcmp(name, isa_x86_64.name))
        return &isa_x86_64;
    return strcmp(name, isa_aarch64.name) ? NULL : &isa_aarch64;
}

const struct isa *isa_host(void) {
#if defined(__x86_64__)
    return &isa_x86_64;
#elif defined(__aarch64__)
    return &isa_aarch64;
#else
    return NULL;
#endif
}

uint64_t isa_register_mask(const struct isa *isa) {
    return isa->register_mask;
}

struct isa_decoder *isa_decoder_create(const struct isa *isa) {
    struct isa_decoder *decoder = NEW(struct isa_decoder);
    decoder->isa = isa;
    decoder->tool = isa->open();
    return decoder;
}

static void forget_functions(struct isa_decoder *decoder) {
    for (struct map_entry *entry = NULL; (entry = map_next(&decoder->functions, entry));)
        function_destroy(entry->pointer);
    map_deinit(&decoder->functions);
    decoder->footprint = 0;
}

void isa_decoder_destroy(struct isa_decoder *decoder) {
    if (!decoder)
        return;
    forget_functions(decoder);
    decoder->isa->close(decoder->tool);
    free(decoder);
}

void decoder_trim(struct isa_decoder *decoder) {
    if (decoder->footprint + decoder->functions.capacity * sizeof(struct map_entry) > MAX_FOOTPRINT)
        forget_functions(decoder);
}

// A search of a large function misses the cache at most of its steps.
static uint32_t find_place(struct isa_decoder *decoder, const struct scene *scene,
                           uint64_t address) {
    const struct function *function = scene->function;
    uint32_t *recent = &decoder->recent_places[hash_number(address) % RECENT_PLACES];
    int64_t offset = (int64_t)(address - scene->start);
    if (*recent >= function->count || function->places[*recent].offset != offset)
        *recent = function_place_at(function, offset);
    return *recent;
}

bool decoder_locate(struct isa_decoder *decoder, const struct isa_code *code, uint64_t address,
                    struct scene *scene) {
    struct isa_function source;
    if (!code->function_at(code->context, address, &source) || source.size > MAX_FUNCTION_SIZE ||
        address - source.start >= source.size)
        return false;
    uint64_t subkey = source.file ? source.file_address : hash_bytes(source.bytes, source.size);
    struct map_entry *entry = map_insert(&decoder->functions, source.file, subkey, NULL);
    if (!entry->pointer)
        entry->pointer =
            sweep_function(decoder->isa, decoder->tool, code, &source, &decoder->footprint);
    *scene = (struct scene){entry->pointer, source.start, .trail = &decoder->trail};
    scene->place = find_place(decoder, scene, address);
    return scene->place != NO_PLACE;
}

static bool give_function(void *context, uint64_t address, struct isa_function *function) {
    *function = *(const struct isa_function *)context;
    return address - function->start < function->size;
}

bool decoder_locate_in(struct isa_decoder *decoder, struct isa_function code, uint64_t address,
                       struct scene *scene) {
    decoder_trim(decoder);
    return decoder_locate(decoder, &(struct isa_code){&code, give_function}, address, scene);
}

void isa_disassemble(struct isa_decoder *decoder, const uint8_t *bytes, size_t size,
                     uint64_t address, struct isa_line *line) {
    *line = (struct isa_line){.address = address, .length = 1, .text = "(bad)"};
    decoder->isa->disassemble(decoder->tool, bytes, size, line);
}
