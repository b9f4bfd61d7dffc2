engine_sources += files(
  'changes.c',
  'clock.c',
  'contentions.c',
  'faults.c',
  'planned.c',
  'rings.c',
  'sampler.c',
  'source.c',
  'switches.c',
  'wakings.c',
)
