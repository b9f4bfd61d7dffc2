engine_sources += files(
  'intervals.c',
  'lock_calls.c',
  'namer.c',
  'naming.c',
  'owners.c',
  'samples.c',
  'sleeps.c',
  'wakes.c',
)
