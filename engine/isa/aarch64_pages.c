// Finds the `adrp` whose page an instruction adds an offset to.
#include "isa/aarch64.h"
#include "isa/decoder.h"

#include <string.h>

enum {
    PAGE_SHIFT = 12,
    RESULT_REGISTERS = 2,
    PLACES_SEARCHED = 4096,
};

static uint32_t word_of(const struct function *function, uint32_t place) {
    uint32_t word;
    memcpy(&word, function->places[place].bytes, sizeof word);
    return word;
}

// Code reads another register after a call only where the compiler knows that the call keeps it.
static bool changes(struct function *function, uint32_t place, unsigned slot) {
    uint8_t flow = function->places[place].flow;
    if ((flow == FLOW_CALL && (slot < RESULT_REGISTERS || slot == ARM_LR)) ||
        (flow == FLOW_OPAQUE && slot == function->isa->result))
        return true;
    const struct instruction *instruction = function_instruction(function, place);
    for (unsigned i = 0; i < instruction->op_count; i++)
        if (instruction->ops[i].out == slot)
            return true;
    return false;
}

// Whether the instruction is an adrp, and if so its page.
static bool page_made_at(const struct scene *scene, uint32_t place, uint64_t *page) {
    uint32_t word = word_of(scene->function, place);
    uint64_t pc = scene->start + (uint64_t)scene->function->places[place].offset;
    *page = ((pc >> PAGE_SHIFT) + (uint64_t)signed_field(word, 5, 19) * 4 + field(word, 29, 2))
            << PAGE_SHIFT;
    return (word & 0x9f000000) == 0x90000000;
}

// Every direct way into the scene must bring the same page in the register.
static bool page_in(const struct scene *scene, unsigned slot, uint64_t *page) {
    struct function *function = scene->function;
    CLEANUP(map_deinit) struct map seen = {0};
    AUTO_ARRAY number_list open = {0};
    ARRAY_PUSH(&open, scene->place);
    bool is_found = false;
    while (open.count) {
        uint32_t place = (uint32_t)open.items[--open.count];
        if (!function->places[place].offset || seen.count > PLACES_SEARCHED)
            return false;
        for (struct edge edge = function_first_edge(function, place); edge.from != NO_PLACE;
             edge = function_next_edge(function, place, edge)) {
            bool is_new;
            map_insert(&seen, edge.from, 0, &is_new);
            if (!is_new)
                continue;
            if (!changes(function, edge.from, slot)) {
                ARRAY_PUSH(&open, edge.from);
                continue;
            }
            uint64_t made;
            if (!page_made_at(scene, edge.from, &made) || (is_found && made != *page))
                return false;
            *page = made;
            is_found = true;
        }
    }
    return is_found;
}

uint64_t isa_paged_address(struct isa_decoder *decoder, struct isa_function code, uint64_t pc) {
    struct scene scene;
    if (decoder->isa != &isa_aarch64 || pc - code.start + sizeof(uint32_t) > code.size)
        return 0;
    uint32_t word;
    memcpy(&word, code.bytes + (pc - code.start), sizeof word);
    bool adds = (word & 0xffc00000) == 0x91000000, accesses = (word & 0x3b000000) == 0x39000000;
    unsigned base = field(word, 5, 5);
    uint64_t page = 0;
    if ((!adds && !accesses) || base == ARM_SP || !decoder_locate_in(decoder, code, pc, &scene) ||
        !page_in(&scene, base, &page))
        return 0;
    return page + (adds ? field(word, 10, 12)
                        : (uint64_t)function_instruction(scene.function, scene.place)
                              ->operand.displacement);
}
