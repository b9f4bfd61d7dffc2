// Imports samples from CSV or TSV text into an experiment. docs/import.md has the columns.
#pragma once

#include "import/import.h"

// Adds the events, the catalog and the facts. The caller finishes the writer.
MUST_CHECK struct error *csv_import(const struct import_source *source, struct writer *writer,
                                    struct import_summary *summary);
