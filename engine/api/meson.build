api_sources = files(
  'arrow_batch.c',
  'arrow_schema.c',
  'arrow_stream.c',
  'event_stream.c',
  'functions.c',
  'handle.c',
  'table_stream.c',
)
api_library = static_library('api', api_sources, dependencies: engine)

if not get_option('python')
  exports = meson.current_source_dir() / 'mobj.map'
  # The first number is the soname's. It changes only if a program built on mobj.h would break.
  libmobj = shared_library('mobj', link_whole: api_library, dependencies: engine, version: '1.0.0',
    link_args: '-Wl,--version-script=' + exports, link_depends: exports, install: true)
  install_headers('mobj.h')
  import('pkgconfig').generate(name: 'mobj', description: 'Reads the experiments of the mobj profiler',
    libraries: '-L${libdir} -lmobj', version: meson.project_version(), filebase: 'mobj')
endif
