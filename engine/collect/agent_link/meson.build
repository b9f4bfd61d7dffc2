engine_sources += files(
  'block_table.c',
  'command_check.c',
  'heap_reader.c',
  'lanes.c',
  'library.c',
  'link.c',
  'liveness.c',
  'log_merge.c',
  'tasks.c',
  'wait_slices.c',
)
