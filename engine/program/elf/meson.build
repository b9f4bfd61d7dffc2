engine_sources += files(
  'debug_file.c',
  'debug_info.c',
  'frames.c',
  'image.c',
  'module.c',
  'source_file.c',
  'symbols.c',
  'unwind_ranges.c',
)
