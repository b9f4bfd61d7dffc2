engine_sources += files(
  'cxx.c',
  'kernel.c',
  'libc.c',
  'openmp.c',
  'runtimes.c',
  'rust.c',
)
subdir('go')
subdir('java')
