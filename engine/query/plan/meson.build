engine_sources += files(
  'event_tests.c',
  'metric_choice.c',
  'metric_table.c',
  'metrics.c',
  'plan.c',
  'planner.c',
  'selection.c',
)
