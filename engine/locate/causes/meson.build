engine_sources += files(
  'blame.c',
  'causes.c',
  'culprit.c',
  'history.c',
  'threads_running.c',
)
