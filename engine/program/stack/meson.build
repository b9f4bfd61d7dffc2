engine_sources += files(
  'calls.c',
  'frame_rules.c',
  'instructions.c',
  'jit.c',
  'jitdump.c',
  'kernel.c',
  'late_stack.c',
  'lost_frame.c',
  'machine_state.c',
  'stack.c',
  'tail_calls.c',
  'unwind.c',
)
