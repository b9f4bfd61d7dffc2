#include "views/code_reader.h"

#include "program/archive.h"
#include "store/facts.h"

struct code_reader code_reader_open(struct experiment *experiment) {
    const struct catalog *catalog = experiment_catalog(experiment);
    const struct isa *isa = isa_named(fact_text(catalog, 0, FACT_ARCHITECTURE) ?: "");
    for (size_t expid = 1; expid <= experiment_file_count(experiment); expid++)
        if (isa_named(fact_text(catalog, expid, FACT_ARCHITECTURE) ?: "") != isa)
            isa = NULL;
    return (struct code_reader){experiment, isa ? isa_decoder_create(isa) : NULL};
}

void code_reader_deinit(struct code_reader *reader) {
    isa_decoder_destroy(reader->decoder);
}

// `function` borrows from `bytes`. Returns the instruction's address, or 0.
static uint64_t read_function(const struct code_reader *reader, uint64_t instruction,
                              struct text *bytes, struct isa_function *function) {
    if (!reader->decoder)
        return 0;
    const struct instruction_row *row =
        catalog_instruction(experiment_catalog(reader->experiment), instruction);
    CLEANUP(error_cleanup)
    struct error *unreadable = recorded_code(reader->experiment, instruction, bytes);
    *function =
        (struct isa_function){row->code_start, bytes->length, (const uint8_t *)bytes->bytes};
    return unreadable ? 0 : row->address;
}

bool code_stores_back(const struct code_reader *reader, uint64_t instruction) {
    AUTO_TEXT struct text bytes = {0};
    struct isa_function function;
    uint64_t address = read_function(reader, instruction, &bytes, &function);
    return address && isa_stores_back(reader->decoder, function, address);
}

struct isa_neighbours code_neighbours(const struct code_reader *reader, uint64_t instruction) {
    AUTO_TEXT struct text bytes = {0};
    struct isa_function function;
    struct isa_neighbours neighbours = {0};
    uint64_t address = read_function(reader, instruction, &bytes, &function);
    if (address)
        isa_find_neighbours(reader->decoder, function, address, &neighbours);
    return neighbours;
}

enum awaited code_awaits(const struct code_reader *reader, uint64_t instruction) {
    AUTO_TEXT struct text bytes = {0};
    struct isa_function function;
    uint64_t address = read_function(reader, instruction, &bytes, &function);
    return address ? isa_awaited(reader->decoder, function, address) : AWAITED_UNKNOWN;
}
