cli_sources += files(
  'commands.c',
  'reports.c',
  'selection.c',
  'session.c',
  'settings.c',
  'terminal.c',
)
