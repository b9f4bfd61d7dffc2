// The code and source text behind an experiment's functions: kept with `record --archive`, and
// read back for the source and disassembly views only while they are what was recorded.
#pragma once

#include "base/text.h"
#include "program/program.h"
#include "store/experiment.h"
#include "store/writer.h"

// Attaches the code and source files of the functions named since the last call. Call it before
// each commit and before finishing, so that a rebuild during the recording loses nothing.
MUST_CHECK struct error *program_archive(struct program *program, struct writer *writer);

// Both append to an empty text: from the archive, else from disk. They fail with a plain statement
// when the file is gone or is no longer the one that was recorded.
MUST_CHECK struct error *recorded_source(struct experiment *experiment, uint64_t source,
                                         struct text *text);
// The bytes from `code_start` to `code_end` of a row of TABLE_INSTRUCTIONS.
MUST_CHECK struct error *recorded_code(struct experiment *experiment, uint64_t instruction,
                                       struct text *bytes);
