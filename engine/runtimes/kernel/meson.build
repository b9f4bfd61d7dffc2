engine_sources += files(
  'calls.c',
  'locks.c',
)
engine_sources += custom_target('system call names',
  output: 'call_names.h', capture: true,
  command: [find_program('../../../tools/system_call_names'), cc.cmd_array()])
