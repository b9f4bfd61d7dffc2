engine_sources += files(
  'intervals.c',
  'lock_calls.c',
  'namer.c',
  'naming.c',
  'samples.c',
  'sleeps.c',
)
