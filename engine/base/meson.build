engine_sources += files(
  'clock.c',
  'error.c',
  'library.c',
  'map.c',
  'memory.c',
  'recovery.c',
  'small_files.c',
  'templates.c',
  'text.c',
  'text_decoder.c',
)
