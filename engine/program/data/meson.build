engine_sources += files(
  'data.c',
  'fields.c',
  'heap.c',
  'pointers.c',
  'stored_pointers.c',
  'thread_local.c',
  'types.c',
  'variables.c',
)
