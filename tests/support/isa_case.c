#include "support/isa_case.h"

#include "isa/instruction.h"
#include "support/unit.h"

#include <stdlib.h>
#include <string.h>

struct image {
    const struct isa_case *source;
    uint8_t bytes[512];
    size_t size, starts[8], function_count, ip, pc;
};

static bool function_at(void *context, uint64_t address, struct isa_function *function) {
    const struct image *image = context;
    for (size_t i = 0; i < image->function_count; i++) {
        size_t start = image->starts[i];
        size_t end = i + 1 < image->function_count ? image->starts[i + 1] : image->size;
        *function = (struct isa_function){CODE_START + start, end - start, image->bytes + start};
        if (address - function->start < function->size)
            return true;
    }
    return false;
}

static size_t read_constant(void *context, uint64_t address, void *bytes, size_t size) {
    const struct isa_case *source = ((const struct image *)context)->source;
    if (address < TABLE_START || address + size > TABLE_START + sizeof source->table)
        return 0;
    memcpy(bytes, (const char *)source->table + (address - TABLE_START), size);
    return size;
}

static struct image assemble(const struct isa_case *source) {
    struct image image = {source, .function_count = 1, .pc = SIZE_MAX};
    for (const char *next = source->code; *next;) {
        char *end;
        if (*next == '^')
            image.ip = image.size;
        else if (*next == '*')
            image.pc = image.size;
        else if (*next == '/')
            image.starts[image.function_count++] = image.size;
        if (strchr("^*/ ", *next)) {
            next++;
            continue;
        }
        uint32_t number = strtoul(next, &end, 16);
        assert_in_range(end - next, 2, 8);
        memcpy(image.bytes + image.size, &number, (end - next) / 2);
        image.size += (end - next) / 2;
        next = end;
    }
    return image;
}

// Borrows the case, and sets its IP.
static struct isa_sample sample_of(const struct isa *isa, const struct image *image,
                                   struct isa_case *isa_case) {
    isa_case->registers[isa->ip] = CODE_START + image->ip;
    struct isa_sample sample = {isa_case->registers, isa_case->thread_pointer};
    if (isa_case->stack[0] | isa_case->stack[1] | isa_case->stack[2] | isa_case->stack[3]) {
        sample.stack = (const uint8_t *)isa_case->stack;
        sample.stack_address = STACK_START;
        sample.stack_size = sizeof isa_case->stack;
    }
    return sample;
}

static struct isa_access derive_with(struct isa_decoder *decoder, const struct isa *isa,
                                     struct isa_case isa_case) {
    struct image image = assemble(&isa_case);
    struct isa_sample sample = sample_of(isa, &image, &isa_case);
    struct isa_access access;
    isa_derive(decoder, &(struct isa_code){&image, function_at, read_constant}, &sample, &access);
    assert_int_equal(access.pc, CODE_START + (image.pc == SIZE_MAX ? image.ip : image.pc));
    return access;
}

struct isa_access derive_case_after(const char *architecture, const struct isa_case *earlier,
                                    const struct isa_case *isa_case) {
    const struct isa *isa = isa_named(architecture);
    struct isa_decoder *decoder = isa_decoder_create(isa);
    if (earlier)
        derive_with(decoder, isa, *earlier);
    struct isa_access access = derive_with(decoder, isa, *isa_case);
    isa_decoder_destroy(decoder);
    return access;
}

struct isa_access derive_case(const char *architecture, const struct isa_case *isa_case) {
    return derive_case_after(architecture, NULL, isa_case);
}

struct call_case system_call_case(const char *architecture, const struct isa_case *isa_case) {
    const struct isa *isa = isa_named(architecture);
    struct isa_case copy = *isa_case;
    struct image image = assemble(&copy);
    struct isa_sample sample = sample_of(isa, &image, &copy);
    struct isa_code code = {&image, function_at, read_constant};
    struct isa_decoder *decoder = isa_decoder_create(isa);
    struct call_case found = {.polled = isa_polled_round_call(decoder, &code, &sample)};
    found.is_after_call = isa_find_system_call(decoder, &code, &sample, &found.call);
    isa_decoder_destroy(decoder);
    return found;
}

enum awaited awaited_case(const char *architecture, const char *code) {
    struct image image = assemble(&(struct isa_case){code});
    struct isa_decoder *decoder = isa_decoder_create(isa_named(architecture));
    enum awaited awaited = isa_awaited(
        decoder, (struct isa_function){CODE_START, image.size, image.bytes}, CODE_START + image.pc);
    isa_decoder_destroy(decoder);
    return awaited;
}

bool stores_back_case(const char *architecture, const char *code) {
    struct image image = assemble(&(struct isa_case){code});
    struct isa_decoder *decoder = isa_decoder_create(isa_named(architecture));
    bool stores_back = isa_stores_back(
        decoder, (struct isa_function){CODE_START, image.size, image.bytes}, CODE_START + image.pc);
    isa_decoder_destroy(decoder);
    return stores_back;
}
