engine_sources += files(
  'architecture.c',
  'frame_rules.c',
  'frames.c',
  'machine_state.c',
  'stack.c',
  'unwind.c',
)
