engine_sources += files(
  'metric_choice.c',
  'metrics.c',
  'plan.c',
)
