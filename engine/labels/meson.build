engine_sources += files(
  'caveats.c',
  'extents.c',
  'field_path.c',
  'labels.c',
  'members.c',
  'names.c',
  'notes.c',
  'row_names.c',
)
