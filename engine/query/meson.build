engine_sources += files(
  'analysis.c',
  'filter.c',
  'notes.c',
  'query.c',
  'request.c',
  'table.c',
)
subdir('groups')
subdir('objects')
subdir('plan')
subdir('run')
