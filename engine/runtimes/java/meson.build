engine_sources += files(
  'java.c',
)
