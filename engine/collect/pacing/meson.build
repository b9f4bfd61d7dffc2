engine_sources += files(
  'pace.c',
  'pacer.c',
  'short_threads.c',
)
