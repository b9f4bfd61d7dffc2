engine_sources += files(
  'drain.c',
  'family.c',
  'locating.c',
  'pipeline.c',
  'writing.c',
)
