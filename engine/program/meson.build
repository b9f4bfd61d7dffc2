engine_sources += files(
  'archive.c',
  'code.c',
  'jit.c',
  'kernel.c',
  'live_process.c',
  'space.c',
  'tracker.c',
)
subdir('data')
subdir('elf')
subdir('stack')
