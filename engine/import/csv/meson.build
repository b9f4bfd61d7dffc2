engine_sources += files(
  'csv.c',
  'events.c',
  'header.c',
  'reader.c',
  'sink.c',
  'values.c',
)
