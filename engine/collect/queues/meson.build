engine_sources += files(
  'dispatch.c',
  'mailbox.c',
  'packing.c',
  'runs.c',
)
