engine_sources += files(
  'objects.c',
  'rc_files.c',
  'startup.c',
)
