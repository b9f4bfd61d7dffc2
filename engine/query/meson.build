engine_sources += files(
  'analysis.c', 'arena.c', 'call_sums.c', 'caveats.c', 'choice.c', 'comparison.c', 'extents.c',
  'field_path.c', 'filter.c', 'gate.c', 'gather.c', 'groups.c', 'headroom.c', 'heatmap.c',
  'inclusive.c', 'labels.c', 'leaders.c', 'measure.c', 'members.c', 'metrics.c', 'names.c',
  'notes.c', 'objects.c', 'objects_rc.c', 'objects_startup.c', 'packing.c', 'pass.c', 'plan.c',
  'query.c', 'ranking.c', 'row_names.c', 'scan.c', 'selection.c', 'shapes.c', 'slots.c', 'table.c',
  'timeline.c', 'timeline_events.c', 'timeline_moment.c', 'workers.c', 'views/callers.c',
  'views/calltree.c', 'views/code.c', 'views/costs.c', 'views/layout.c', 'views/layout_rows.c',
  'views/listing.c', 'views/source.c')
