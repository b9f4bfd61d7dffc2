engine_sources += files(
  'bind.c', 'evaluator.c', 'expr.c', 'formula.c', 'graph.c', 'kernels.c', 'lower.c', 'pattern.c',
  'range.c', 'sets.c', 'stack_sets.c', 'stacks.c', 'tokens.c')
