cli_sources = []
cli_sources += files(
  'call.c',
  'completion.c',
  'destination.c',
  'during.c',
  'help.c',
  'importing.c',
  'main.c',
  'manual.c',
  'reading.c',
  'repeating.c',
  'say.c',
  'temporary.c',
  'times.c',
  'verbs.c',
)
subdir('export')
subdir('output')
subdir('shell')
subdir('sql')
subdir('story')
subdir('top')
subdir('ui')
subdir('verbs')
