cli_sources += files(
  'html.c',
  'markdown.c',
  'sources.c',
  'story.c',
  'threads.c',
  'top_tables.c',
)
