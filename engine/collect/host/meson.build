engine_sources += files(
  'interrupt_cost.c',
  'machine.c',
  'pages.c',
  'permissions.c',
)
