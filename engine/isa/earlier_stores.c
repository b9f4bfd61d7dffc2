#include "isa/decoder.h"
#include "isa/lookahead.h"

enum {
    REACH = 24 // instructions
};

size_t isa_guess_earlier_stores(struct isa_decoder *decoder, const struct isa_code *code,
                                uint64_t pc, const struct isa_sample *sample, uint64_t *addresses,
                                size_t most) {
    struct scene scene;
    struct state state;
    decoder_trim(decoder);
    if (!decoder_locate(decoder, code, pc, &scene) || !state_init(&state, decoder->isa, sample))
        return 0;
    size_t count = 0;
    for (uint32_t place = scene.place;
         place-- > 0 && scene.place - place <= REACH && count < most;) {
        const struct instruction *instruction = function_instruction(scene.function, place);
        if (instruction->unsupported || instruction->operand.base == decoder->isa->sp ||
            (instruction->access & (ACCESS_STORE | ACCESS_ATOMIC)) != ACCESS_STORE)
            continue;
        struct bits address = operand_address(&state, &instruction->operand,
                                              scene.start + scene.function->places[place].offset)
                                  .address;
        if (bits_complete(address))
            addresses[count++] = address.value;
    }
    return count;
}
