engine_sources += files(
  'breakpoint.c',
  'resample.c',
)
