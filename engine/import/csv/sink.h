// Takes the fields of CSV rows, and turns them into stored events on a second thread, a batch at a
// time, while the first reads on.
#pragma once

#include "import/csv/events.h"

struct csv_sink;

// Borrows its arguments. Until csv_sink_flush returns, `events`, the catalog, `writer` and the
// summary's counts are the other thread's.
struct csv_sink *csv_sink_create(const char *source_name, struct csv_events *events,
                                 struct writer *writer, struct import_summary *summary);
void csv_sink_destroy(struct csv_sink *sink);
DEFINE_CLEANUP(csv_sink)

// An error from either may be about an earlier row.
MUST_CHECK struct error *csv_sink_add(struct csv_sink *sink, uint64_t line,
                                      const struct field_values *values);
MUST_CHECK struct error *csv_sink_flush(struct csv_sink *sink);
