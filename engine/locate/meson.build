engine_sources += files(
  'addresses.c',
  'agent_messages.c',
  'entries.c',
  'locator.c',
  'perf_records.c',
  'registers.c',
  'thread_code.c',
  'watch_hits.c',
)
subdir('causes')
subdir('naming')
