engine_sources += files(
  'extents.c',
  'field_path.c',
  'label_cache.c',
  'labels.c',
  'members.c',
  'names.c',
  'row_names.c',
)
