engine_sources += files(
  'batch.c',
  'block_table.c',
  'channel.c',
  'command_check.c',
  'heap_reader.c',
  'lanes.c',
  'library.c',
  'liveness.c',
  'log_merge.c',
  'outsiders.c',
  'tasks.c',
  'wait_slices.c',
)
