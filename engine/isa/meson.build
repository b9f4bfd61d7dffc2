engine_sources += files(
  'aarch64.c', 'aarch64_integer.c', 'aarch64_memory.c', 'bits.c', 'decoder.c', 'derive.c', 'emit.c',
  'function.c', 'jump_tables.c', 'lookahead.c', 'lookback.c', 'pieces.c', 'spin.c', 'state.c',
  'trail.c', 'update.c', 'x86_64.c', 'x86_64_lift.c', 'x86_64_operands.c')
