engine_sources += files(
  'intervals.c',
  'kernel_entries.c',
  'kernel_time.c',
  'lock_calls.c',
  'long_waits.c',
  'namer.c',
  'naming.c',
  'owners.c',
  'parked_waits.c',
  'samples.c',
  'sleeps.c',
  'wakes.c',
)
