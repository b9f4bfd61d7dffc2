engine_sources += files(
  'architecture.c',
  'space.c',
  'thread.c',
)
