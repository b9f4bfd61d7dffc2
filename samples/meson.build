# A sanitizer or another optimisation level would change what the samples show.
samples = []
foreach name : ['false_sharing', 'spin_counter', 'global_lock', 'hidden_lock', 'rare_writer', 'stall',
  'column_walk', 'scattered_list', 'wide_struct', 'table_lookup',
  'page_churn', 'polling', 'shared_descriptor',
  'slow_holder', 'serial_stage', 'wake_storm', 'hot_row']
  samples += executable(name, name + '.c', dependencies: threads,
    override_options: ['b_sanitize=none', 'optimization=2', 'debug=true'])
endforeach
