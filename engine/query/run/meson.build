engine_sources += files(
  'call_sums.c',
  'cost_sieve.c',
  'gather.c',
  'inclusive.c',
  'measure.c',
  'pass.c',
  'ranking.c',
  'scan.c',
  'selection.c',
  'top_rows.c',
)
