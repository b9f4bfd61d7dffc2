engine_sources += files(
  'events.c',
  'features.c',
  'header.c',
  'input.c',
  'order.c',
  'perf_data.c',
  'replay.c',
  'stream.c',
)
