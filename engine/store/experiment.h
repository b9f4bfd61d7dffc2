// Reads one or more experiment files as one: a merged catalog, and a list of event chunks.
//
// Equal names (modules, functions, types...) of different files share a row; threads, processes
// and address spaces stay apart. A file that is still being recorded is read as it was when opened.
// Every id that a reader hands out has been checked against the catalog.
#pragma once

#include "base/text.h"
#include "store/catalog.h"
#include "store/unpack.h"

struct experiment;

MUST_CHECK struct error *experiment_open(const char *const *paths, size_t count,
                                         struct experiment **out);
void experiment_destroy(struct experiment *experiment);
DEFINE_CLEANUP(experiment)

size_t experiment_file_count(const struct experiment *experiment);
const char *experiment_path(const struct experiment *experiment, uint64_t expid);
// Changes what experiment_path says, for a file that stands in for the one that the user named.
void experiment_rename(struct experiment *experiment, uint64_t expid, const char *name);
const struct catalog *experiment_catalog(const struct experiment *experiment);
size_t experiment_chunk_count(const struct experiment *experiment);
const struct chunk_summary *experiment_chunk(const struct experiment *experiment, size_t chunk);
// The column over all chunks; `known` stops at UINT32_MAX.
struct column_summary experiment_column(const struct experiment *experiment, enum column column);
// Appends the named attachment of the first file that has it. Not for two threads at once.
MUST_CHECK struct error *experiment_attachment(struct experiment *experiment, const char *name,
                                               struct text *bytes, bool *found);

// Reads chunks for one thread. Each column is fetched at its first use in the current chunk.
struct chunk_reader;

struct chunk_reader *chunk_reader_create(const struct experiment *experiment);
void chunk_reader_destroy(struct chunk_reader *reader);
DEFINE_CLEANUP(chunk_reader)

void chunk_reader_seek(struct chunk_reader *reader, size_t chunk);
// Decodes rows `first` to `first + count` of the current chunk. `known` gets 1 or 0 for each row;
// it may be NULL. An unknown row's value is 0.
MUST_CHECK struct error *chunk_reader_read(struct chunk_reader *reader, enum column column,
                                           size_t first, size_t count, uint64_t *values,
                                           uint8_t *known);
// The same for `count` chosen rows of the chunk, in rising order.
MUST_CHECK struct error *chunk_reader_gather(struct chunk_reader *reader, enum column column,
                                             const uint16_t *rows, size_t count, uint64_t *values,
                                             uint8_t *known);

// Whether a column's bytes in the current chunk hold the values that the calls above give. They do
// not where ids are those of one file among several, or where a clip cuts times.
bool chunk_reader_has_packed(const struct chunk_reader *reader, enum column column);
// Those bytes, which last until the next seek.
MUST_CHECK struct error *chunk_reader_packed(struct chunk_reader *reader, enum column column,
                                             struct packed_column *packed);
