engine_sources += files(
  'arena.c',
  'free_memory.c',
  'groups.c',
  'hashed_groups.c',
  'lean_table.c',
  'lean_tuple.c',
  'lean_union.c',
  'packing.c',
  'paging.c',
  'slots.c',
  'workers.c',
)
