engine_sources += files(
  'binary.c',
  'function_table.c',
  'go.c',
  'parked.c',
)
