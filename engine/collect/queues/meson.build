engine_sources += files(
  'blocks.c',
  'dispatch.c',
  'mailbox.c',
  'packing.c',
  'ring.c',
  'runs.c',
  'spe_ring.c',
)
