engine_sources += files(
  'code_cache.c',
  'data.c',
  'frames.c',
  'heap.c',
  'java.c',
  'jvm.c',
  'locks.c',
  'metadata.c',
  'vm_tables.c',
)
