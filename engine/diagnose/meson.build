engine_sources += files(
  'barriers.c', 'code_places.c', 'conflicts.c', 'diagnose.c', 'finding.c', 'imbalance.c',
  'intervals.c', 'line_bytes.c', 'lines.c', 'locations.c', 'locks.c', 'own_time.c',
  'pause_causes.c', 'pauses.c', 'sharing.c', 'sharing_words.c', 'spin.c', 'stall_words.c',
  'stalls.c', 'survey.c', 'updates.c', 'words.c')
