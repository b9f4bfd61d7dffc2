engine_sources += files(
  'catalog.c',
  'catalog_file.c',
  'chunk.c',
  'chunk_reader.c',
  'database.c',
  'event.c',
  'experiment.c',
  'facts.c',
  'output_file.c',
  'schema.c',
  'stored_chunk.c',
  'writer.c',
)
