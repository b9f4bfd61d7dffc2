engine_sources += files(
  'go.c',
)
