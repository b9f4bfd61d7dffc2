engine_sources += files(
  'debug_file.c',
  'debug_info.c',
  'downloads.c',
  'dwarf_file.c',
  'frames.c',
  'image.c',
  'module.c',
  'package.c',
  'source_file.c',
  'symbols.c',
  'unpacking.c',
  'unwind_ranges.c',
)
