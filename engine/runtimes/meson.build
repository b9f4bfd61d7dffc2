engine_sources += files(
  'cxx.c',
  'library_locks.c',
  'libc.c',
  'openmp.c',
  'python.c',
  'runtimes.c',
  'rust.c',
  'v8.c',
)
subdir('go')
subdir('java')
subdir('kernel')
