engine_sources += files(
  'objects.c',
  'rc_files.c',
  'shapes.c',
  'startup.c',
)
