project('mobj', 'c',
  version: '1.1.0',
  meson_version: '>=0.61',
  default_options: ['c_std=gnu11', 'warning_level=2', 'buildtype=debugoptimized'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-Wshadow', '-Wstrict-prototypes', '-Wformat=2',
  '-Wno-format-nonliteral', '-Wno-format-zero-length',
  '-Wno-missing-field-initializers', language: 'c')

# gcc 12 joins two stores into one wide load, which waits for both: a tenth of a sample's cost.
add_project_arguments(cc.get_supported_arguments('-fno-tree-slp-vectorize'), language: 'c')

agent_folder = get_option('libdir') / 'mobj'
add_project_arguments('-DMOBJ_VERSION="@0@"'.format(meson.project_version()),
  '-DMOBJ_BINDIR="@0@"'.format(get_option('prefix') / get_option('bindir')),
  '-DMOBJ_AGENT_FOLDER="@0@"'.format(get_option('prefix') / agent_folder), language: 'c')

assert(cc.get_define('__GLIBC_MINOR__', prefix: '#include <features.h>').to_int() >= 28,
  'mobj needs glibc 2.28 or later')
if not cc.has_header_symbol('unistd.h', 'gettid', args: '-D_GNU_SOURCE') or \
   not cc.has_header_symbol('sys/syscall.h', 'SYS_pidfd_open')
  add_project_arguments('-include', meson.current_source_dir() / 'engine/base/old_glibc.h',
    language: 'c')
endif

if get_option('fuzz')
  add_project_arguments('-fsanitize=fuzzer-no-link', language: 'c')
endif

threads = dependency('threads')
libraries = [
  threads,
  dependency('sqlite3', version: '>=3.34'),
  dependency('libxxhash', version: '>=0.8'),
  dependency('libelf', version: '>=0.179'),
  dependency('libdw', version: '>=0.179'),
  dependency('libzstd', version: '>=1.4'),
  dependency('zlib', version: '>=1.2.11'),
  dependency('liblzma', version: '>=5.2'),
  dependency('hwloc', version: '>=2.1'),
  dependency('jansson', version: '>=2.11'),
  cc.find_library('Zydis'),
  cc.find_library('iberty'),
  cc.find_library('m'),
  cc.find_library('rt'),
]
# These are loaded at their first use (engine/base/library.h), so only their headers are needed.
capstone = dependency('capstone', version: '>=4.0', include_type: 'system')
libraries += [capstone.partial_dependency(compile_args: true), cc.find_library('dl')]
# Zydis has no pkg-config file, so its oldest usable release is known by a function.
cc.has_header_symbol('Zydis/Zydis.h', 'ZydisDecoderDecodeFull', required: true) # 4.0
cc.has_header('perfmon/pfmlib.h', required: true)
cc.has_header('elfutils/debuginfod.h', required: true)
cc.has_header('unicode/ucsdet.h', required: true)
microhttpd = dependency('libmicrohttpd', version: '>=0.9.71').partial_dependency(compile_args: true)

includes = include_directories('.', 'engine')
embed = find_program('tools/embed')

engine_sources = []
subdir('grammar')
subdir('rc')
foreach layer : ['base', 'store', 'expr', 'isa', 'perf', 'program', 'runtimes', 'locate',
                 'collect', 'import', 'query',
                 'labels', 'views', 'diagnose', 'measure']
  # The Python package only reads experiments.
  if not get_option('python') or layer not in ['locate', 'collect', 'import', 'measure']
    subdir('engine' / layer)
  endif
endforeach

engine_library = static_library('engine', engine_sources,
  include_directories: includes, dependencies: libraries)
engine = declare_dependency(link_with: engine_library,
  include_directories: includes, dependencies: libraries)
subdir('engine/api')
if get_option('python')
  subdir('python')
  subdir_done()
endif

subdir('engine/agent')
subdir('cli')
subdir('samples')

mobj = executable('mobj', cli_sources,
  include_directories: ['cli', 'cli/export'],
  dependencies: [engine, dependency('libedit', version: '>=3.1'), dependency('ncursesw'),
    dependency('libprotobuf-c', version: '>=1.3'), microhttpd],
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
