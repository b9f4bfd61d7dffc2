engine_sources += files(
  'call_sums.c',
  'cost_sieve.c',
  'gather.c',
  'inclusive.c',
  'kept_groups.c',
  'measure.c',
  'pass.c',
  'ranking.c',
  'scan.c',
  'selector.c',
  'table_notes.c',
  'top_rows.c',
)
