engine_sources += files(
  'clock_costs.c',
  'machine.c',
  'pages.c',
  'permissions.c',
)
