engine_sources += files(
  'drain.c',
  'mailbox.c',
  'packing.c',
  'ring.c',
  'runs.c',
)
