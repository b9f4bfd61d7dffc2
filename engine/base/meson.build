engine_sources += files(
  'error.c', 'library.c', 'map.c', 'memory.c', 'templates.c', 'text.c')
