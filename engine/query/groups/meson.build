engine_sources += files(
  'arena.c',
  'free_memory.c',
  'groups.c',
  'packing.c',
  'slots.c',
  'workers.c',
)
