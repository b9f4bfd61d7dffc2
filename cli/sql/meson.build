cli_sources += files(
  'events.c',
  'functions.c',
)
