engine_sources += files(
  'governor.c',
  'rings.c',
  'sampler.c',
)
