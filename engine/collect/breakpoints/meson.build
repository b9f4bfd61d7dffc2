engine_sources += files(
  'breakpoint.c',
  'hot_lines.c',
  'registers.c',
  'resample.c',
  'watcher.c',
)
