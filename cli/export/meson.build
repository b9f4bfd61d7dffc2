cli_sources += files(
  'csv.c',
  'folded.c',
  'pprof.c',
  'trace.c',
)
cli_sources += custom_target('profile', input: 'profile.proto',
  output: ['profile.pb-c.c', 'profile.pb-c.h'],
  command: [find_program('protoc-c'), '--proto_path=@CURRENT_SOURCE_DIR@', '--c_out=@OUTDIR@',
    '@INPUT@'])
