#include "program/stack/calls.h"

enum {
    FUNCTION_LIMIT = 1 << 20
};

static const struct isa *isa_of(const struct image *image) {
    unsigned machine = image->header.e_machine;
    return isa_named(machine == EM_X86_64 ? "x86_64" : machine == EM_AARCH64 ? "aarch64" : "");
}

static void forget_decoder(void *decoder) {
    isa_decoder_destroy(*(struct isa_decoder **)decoder);
}

struct isa_call call_before(struct module *module, uint64_t return_address) {
    static const struct attachment_kind kind = {sizeof(struct isa_decoder *), forget_decoder};
    const struct image *image = module->image;
    uint8_t code[ISA_LONGEST_CALL];
    if (!isa_of(image) || !image_read(image, return_address - sizeof code, code, sizeof code))
        return (struct isa_call){0};
    struct isa_decoder **decoder = attach(&module->attachments, &kind);
    *decoder = *decoder ?: isa_decoder_create(isa_of(image));
    return isa_call_before(*decoder, code);
}

uint64_t direct_call_target(struct module *module, uint64_t return_address) {
    struct isa_call call = call_before(module, return_address);
    return call.is_direct ? return_address + (uint64_t)call.distance : 0;
}

uint64_t fixed_frame_size(const struct image *image, const struct symbol *function) {
    if (!isa_of(image) || function->size > FUNCTION_LIMIT)
        return 0;
    AUTO_FREE uint8_t *code = allocate(function->size, 1);
    return image_read(image, function->start, code, function->size)
               ? isa_fixed_frame_size(isa_of(image), code, function->size)
               : 0;
}
