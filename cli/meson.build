cli_sources = files(
  'call.c', 'compare.c', 'completion.c', 'diagnose.c', 'doctor.c', 'drill.c', 'eval.c', 'export.c',
  'help.c', 'import.c', 'importing.c', 'info.c', 'main.c', 'manual.c', 'objects.c', 'reading.c',
  'record.c', 'report.c', 'say.c', 'shell.c', 'sql.c', 'temporary.c', 'ui.c', 'verbs.c',
  'output/calls.c', 'output/definitions.c', 'output/findings.c', 'output/grid.c', 'output/info.c',
  'output/info_json.c', 'output/json.c', 'output/layout.c', 'output/listing.c', 'output/table.c',
  'output/terminal.c', 'output/timeline.c', 'output/view_parts.c',
  'shell/commands.c', 'shell/reports.c', 'shell/selection.c', 'shell/session.c', 'shell/settings.c',
  'shell/terminal.c',
  'sql/events.c', 'sql/functions.c',
  'ui/code.c', 'ui/pictures.c', 'ui/routes.c', 'ui/server.c', 'ui/summary.c', 'ui/tables.c')
subdir('ui')
