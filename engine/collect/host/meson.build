engine_sources += files(
  'machine.c',
  'pages.c',
  'permissions.c',
)
