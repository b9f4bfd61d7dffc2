engine_sources += files(
  'csv.c', 'csv_events.c', 'csv_header.c', 'csv_reader.c', 'csv_sink.c', 'csv_values.c',
  'perf_data.c', 'perf_events.c', 'perf_features.c', 'perf_header.c', 'perf_input.c',
  'perf_order.c', 'perf_replay.c', 'perf_stream.c')
