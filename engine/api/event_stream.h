// The events as an Arrow stream, read as its consumer asks for them.
#pragma once

#include "api/arrow_stream.h"
#include "views/event_table.h"

MUST_CHECK struct error *event_stream_init(struct ArrowArrayStream *out,
                                           struct mobj_experiment *handle,
                                           const struct event_table_request *request);
