engine_sources += files(
  'overdraft.c',
  'pace.c',
  'pacer.c',
  'short_threads.c',
)
