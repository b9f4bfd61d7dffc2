engine_sources += files(
  'events.c',
  'features.c',
  'folder.c',
  'header.c',
  'input.c',
  'order.c',
  'perf_data.c',
  'replay.c',
  'spe_trace.c',
  'stream.c',
)
