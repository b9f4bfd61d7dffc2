// Any bytes as code: a sample at every offset, on both architectures. The first part is one
// function and the rest its neighbour; the same bytes serve as registers, stack and jump tables.
#include "isa/instruction.h"

#include <string.h>

#define START 0x400000

struct input {
    const uint8_t *bytes;
    size_t size;
};

static bool function_at(void *context, uint64_t address, struct isa_function *function) {
    const struct input *input = context;
    size_t split = input->size * 3 / 4, first = address - START < split ? 0 : split;
    *function = (struct isa_function){START + first, first ? input->size - split : split,
                                      input->bytes + first};
    return address - function->start < function->size;
}

static size_t read_constant(void *context, uint64_t address, void *bytes, size_t size) {
    const struct input *input = context;
    if (address - START > input->size || size > input->size - (address - START))
        return 0;
    memcpy(bytes, input->bytes + (address - START), size);
    return size;
}

static bool read_data(void *context, uint64_t address, void *bytes, size_t size) {
    const struct input *input = context;
    return read_constant(context, START + address % input->size, bytes, size) == size;
}

static void sample_everywhere(const struct isa *isa, struct input *input) {
    struct isa_decoder *decoder = isa_decoder_create(isa);
    struct isa_code code = {input, function_at, read_constant, read_data};
    uint64_t registers[ISA_REGISTERS] = {0};
    memcpy(registers, input->bytes, input->size < 64 ? input->size : 64);
    struct isa_sample sample = {registers, registers[0], input->bytes, registers[isa->sp],
                                input->size};
    for (size_t offset = 0; offset < input->size; offset++) {
        struct isa_access access;
        struct isa_line line;
        registers[isa->ip] = START + offset;
        isa_derive(decoder, &code, &sample, &access);
        if (access.wants_breakpoint)
            isa_resample(isa, registers, &access);
        isa_classify(decoder, &code, START + offset, &sample, &access);
        isa_find_neighbours(decoder, (struct isa_function){START, input->size, input->bytes},
                            START + offset, &(struct isa_neighbours){0});
        isa_disassemble(decoder, input->bytes + offset, input->size - offset, START + offset,
                        &line);
    }
    isa_decoder_destroy(decoder);
}

int LLVMFuzzerTestOneInput(const uint8_t *bytes, size_t size) {
    struct input input = {bytes, size < 256 ? size : 256};
    if (size) {
        sample_everywhere(&isa_x86_64, &input);
        sample_everywhere(&isa_aarch64, &input);
    }
    return 0;
}
