// What the recorded code says of a sampled instruction. It says nothing where the binary is gone or
// changed and was not archived.
#pragma once

#include "isa/awaited.h"
#include "store/experiment.h"

struct code_reader {
    struct experiment *experiment;
    struct isa_decoder *decoder; // NULL unless every file is of one known architecture
};

struct code_reader code_reader_open(struct experiment *experiment);
void code_reader_deinit(struct code_reader *reader);
#define AUTO_CODE_READER CLEANUP(code_reader_deinit)

// Each opens a file. `instruction` is an id in TABLE_INSTRUCTIONS; see isa.h for the answers.
bool code_stores_back(const struct code_reader *reader, uint64_t instruction);
struct isa_neighbours code_neighbours(const struct code_reader *reader, uint64_t instruction);
enum awaited code_awaits(const struct code_reader *reader, uint64_t instruction);
