rc_files = files('default.er.rc', 'ultrasparc-t1.ermm', 'ultrasparc-iv-plus.ermm')
engine_sources += custom_target('rc_files', input: rc_files, output: 'rc_files.c',
  command: [embed, '@OUTPUT@', 'rc_files', 'rc', '@INPUT@'])
if not get_option('python')
  install_data(rc_files, install_dir: get_option('datadir') / 'mobj')
endif
