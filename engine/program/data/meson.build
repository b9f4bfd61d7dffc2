engine_sources += files(
  'data.c',
  'fields.c',
  'heap.c',
  'pointers.c',
  'sites.c',
  'stored_pointers.c',
  'thread_local.c',
  'typed_object.c',
  'types.c',
  'variables.c',
)
