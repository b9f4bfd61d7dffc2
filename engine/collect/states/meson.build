engine_sources += files(
  'observation.c',
  'polling.c',
)
