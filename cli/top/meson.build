cli_sources += files(
  'keys.c',
  'recorder.c',
  'screen.c',
  'watch.c',
)
