// Reads source files. Their paths come from a binary or an experiment, which may name anything, so
// only a regular text file with the name of a source file is ever read.
#pragma once

#include "base/text.h"

// Joins a compiler's folder, which may be NULL, and a file's name. The caller frees it.
char *source_path(const char *folder, const char *name);
// `modified` gets the file's date, in ns since 1970.
MUST_CHECK struct error *source_read(const char *path, struct text *text, uint64_t *modified);
// The hash of the text, or 0 when it cannot be read or was changed after the date of the build.
uint64_t source_hash(const char *path, uint64_t built);
