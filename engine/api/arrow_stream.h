// An Arrow stream over any source of rows.
#pragma once

#include "api/arrow_batch.h"
#include "api/arrow_schema.h"
#include "api/handle.h"

struct row_source { // the first member of a source's own struct
    arrow_fields fields;
    // Sets every column of the batch, unless it gives 0 rows, which is the end.
    struct error *(*fill)(struct row_source *source, struct arrow_batch *batch, size_t *rows);
    void (*deinit)(struct row_source *source); // the rest of its struct
};

void row_source_destroy(struct row_source *source);
DEFINE_CLEANUP(row_source)

// Takes the source and `about`, which has "notes". Call it within handle_run().
void arrow_stream_init(struct ArrowArrayStream *out, struct mobj_experiment *handle,
                       struct row_source *source, json_t *about);
