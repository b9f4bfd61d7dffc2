engine_sources += files(
  'barriers.c', 'conflicts.c', 'diagnose.c', 'finding.c', 'imbalance.c', 'intervals.c',
  'line_bytes.c', 'lines.c', 'locks.c', 'pauses.c', 'sharing.c', 'spin.c', 'stalls.c', 'survey.c',
  'words.c', 'updates.c', 'own_time.c')
