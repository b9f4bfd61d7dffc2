engine_sources += files(
  'blocks.c',
  'dispatch.c',
  'mailbox.c',
  'packing.c',
  'runs.c',
)
