engine_sources += files(
  'archive.c',
  'code.c',
  'live_process.c',
  'runtime.c',
  'tasks.c',
  'tracker.c',
)
subdir('data')
subdir('elf')
subdir('process')
subdir('stack')
