engine_sources += files(
  'event_spec.c',
  'negotiate.c',
  'planner.c',
  'pmu.c',
  'pmu_access.c',
  'sampling.c',
)
