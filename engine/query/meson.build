engine_sources += files(
  'analysis.c',
  'filter.c',
  'query.c',
  'table.c',
)
subdir('groups')
subdir('objects')
subdir('plan')
subdir('run')
