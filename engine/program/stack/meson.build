engine_sources += files(
  'frame_rules.c',
  'instructions.c',
  'jit.c',
  'kernel.c',
  'machine_state.c',
  'stack.c',
  'unwind.c',
)
