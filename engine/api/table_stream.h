// A query's table as an Arrow stream, with the columns of its CSV.
#pragma once

#include "api/arrow_stream.h"
#include "query/query.h"

MUST_CHECK struct error *table_stream_init(struct ArrowArrayStream *out,
                                           struct mobj_experiment *handle,
                                           const struct query *query);
