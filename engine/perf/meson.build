engine_sources += files(
  'cpu_list.c',
  'data_source.c',
  'event_names.c',
  'processor.c',
  'record.c',
  'sample_event.c',
  'spe.c',
  'tracepoint.c',
)
