engine_sources += files(
  'architecture.c', 'archive.c', 'code.c', 'data.c', 'debug_file.c', 'debug_info.c', 'fields.c',
  'frame_rules.c', 'frames.c', 'heap.c', 'image.c', 'jit.c', 'kernel.c', 'machine_state.c',
  'module.c', 'pointers.c', 'procfs.c', 'source_file.c', 'space.c', 'stack.c', 'stored_pointers.c',
  'symbols.c', 'thread_local.c', 'tracker.c', 'types.c', 'unwind.c', 'unwind_ranges.c',
  'variables.c')
