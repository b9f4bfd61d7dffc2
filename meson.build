project('mobj', 'c',
  version: '1.0.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wformat=2',
  '-Wno-format-nonliteral', '-Wno-missing-field-initializers', language: 'c')

agent_folder = get_option('libdir') / 'mobj'
add_project_arguments('-DMOBJ_VERSION="@0@"'.format(meson.project_version()),
  '-DMOBJ_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-DMOBJ_AGENT_FOLDER="@0@"'.format(get_option('prefix') / agent_folder), language: 'c')

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

threads = dependency('threads')
libraries = [
  threads,
  dependency('sqlite3'),
  dependency('libxxhash'),
  dependency('libelf'),
  dependency('libdw'),
  dependency('libzstd'),
  dependency('zlib'),
  dependency('liblzma'),
  dependency('hwloc'),
  dependency('jansson'),
  cc.find_library('Zydis'),
  cc.find_library('iberty'),
  cc.find_library('m'),
]
# These are loaded at their first use (engine/base/library.h), so only their headers are needed.
capstone = dependency('capstone', include_type: 'system')
libraries += [capstone.partial_dependency(compile_args: true), cc.find_library('dl')]
cc.has_header('perfmon/pfmlib.h', required: true)
cc.has_header('elfutils/debuginfod.h', required: true)
cc.has_header('unicode/ucsdet.h', required: true)
microhttpd = dependency('libmicrohttpd').partial_dependency(compile_args: true)

includes = include_directories('.', 'engine')
embed = find_program('tools/embed')

engine_sources = []
subdir('grammar')
subdir('rc')
foreach layer : ['base', 'store', 'expr', 'isa', 'perf', 'program', 'runtimes', 'locate',
                 'collect', 'import', 'query',
                 'labels', 'views', 'diagnose', 'measure']
  subdir('engine' / layer)
endforeach
subdir('engine/agent')
subdir('cli')
subdir('samples')

engine_library = static_library('engine', engine_sources,
  include_directories: includes, dependencies: libraries)
engine = declare_dependency(link_with: engine_library,
  include_directories: includes, dependencies: libraries)

mobj = executable('mobj', cli_sources,
  include_directories: ['cli', 'cli/export'],
  dependencies: [engine, dependency('libedit'), dependency('libprotobuf-c'), microhttpd],
  install: true)

data_folder = get_option('datadir')
# These run the new binary, which a cross build cannot.
if meson.can_run_host_binaries()
  custom_target('manual', output: 'mobj.1', command: [mobj, 'help', '--manual'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
  subdir('cli/bash')
endif
install_data('README.md', install_dir: data_folder / 'doc/mobj')
install_subdir('docs', install_dir: data_folder / 'doc/mobj')
install_subdir('samples', install_dir: data_folder / 'doc/mobj', exclude_files: 'meson.build')

if get_option('tests')
  subdir('tests')
endif
